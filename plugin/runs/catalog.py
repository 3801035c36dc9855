"""The functions that are also operators and commands. Listing them imports none of them."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

PANEL = "eigenlens"
TABS = {
    name: name.capitalize()
    for name in ("overview", "components", "review", "means", "density", "compare", "metadata", "model")
}


class Entry(NamedTuple):
    """Where a declared function is, and what to call it in menus.

    Attributes:
        name: The function's name, which is also its operator's.
        module: The file that holds it, from the package `plugin`.
        label: Its name in menus.
        summary: One line on what it does.
        command: Its name after `eigenlens compute`.
        run_type: The class, in the same file, of the runs that it saves.
        result: What its runs are called in lists.
        tab: The tab of our panel that shows its results.
        panel: Or else the panel of FiftyOne's that does.
    """

    name: str
    module: str
    label: str
    summary: str
    command: str = ""
    run_type: str = ""
    result: str = ""
    tab: str = ""
    panel: str = ""

    def load(self) -> Callable[..., Any]:
        return getattr(import_module(f"..{self.module}", __package__), self.name)

    def load_run_type(self) -> Any:
        return getattr(import_module(f"..{self.module}", __package__), self.run_type)


def _by_name(*entries: Entry) -> dict[str, Entry]:
    return {entry.name: entry for entry in entries}


ANALYSES = _by_name(
    Entry(
        "compute_eigenimages",
        module="analyses.components.eigenimages",
        label="Compute eigen-images",
        summary="Find the main ways in which the images' pixels differ, and score each image on them.",
        command="eigenimages",
        run_type="EigenimageRun",
        result="eigen-images",
        tab="components",
    ),
    Entry(
        "compute_autoencoder_components",
        module="analyses.components.autoencoder",
        label="Compute autoencoder components",
        summary="Train a small autoencoder, and score each image on the main directions of its codes.",
        command="autoencoder",
        run_type="AutoencoderRun",
        result="autoencoder",
        tab="components",
    ),
    Entry(
        "compute_patch_components",
        module="analyses.components.patches",
        label="Compute patch components",
        summary="Find the small patterns that the images are made of, and how much of each an image has.",
        command="patches",
        run_type="PatchRun",
        result="patches",
        tab="components",
    ),
    Entry(
        "compute_embedding_components",
        module="analyses.components.embeddings",
        label="Compute embedding components",
        summary="Find the main directions of an embeddings field or of a model's features.",
        command="embeddings",
        run_type="EmbeddingRun",
        result="embeddings",
        tab="components",
    ),
    Entry(
        "compute_density_maps",
        module="analyses.density",
        label="Compute density maps",
        summary="Map where each class lies in the frame, and score how unusual each object's place is.",
        command="density",
        run_type="DensityRun",
        result="density maps",
        tab="density",
    ),
    Entry(
        "compute_mean_images",
        module="analyses.means.compute",
        label="Compute mean images",
        summary="Average the images of each class or group, and score how far each is from its mean.",
        command="means",
        run_type="MeanRun",
        result="mean images",
        tab="means",
    ),
    Entry(
        "compute_signals",
        module="analyses.metadata.signals",
        label="Compute signals",
        summary="Measure each image's brightness, sharpness, noise, size, format and more.",
        command="signals",
        run_type="SignalRun",
        result="signals",
        tab="metadata",
    ),
    Entry(
        "find_edge_cases",
        module="analyses.edge_cases.find",
        label="Find edge cases",
        summary="Rank the images by how odd they are, group the odd ones, and say why.",
        command="edge-cases",
        run_type="EdgeCaseRun",
        result="edge cases",
        tab="review",
    ),
    Entry(
        "find_copies",
        module="analyses.copies",
        label="Find copies",
        summary="Group the images that are one picture, and find those that leak across splits.",
        command="copies",
        run_type="CopiesRun",
        result="copies",
        tab="review",
    ),
    Entry(
        "compare",
        module="analyses.compare.compute",
        label="Compare two subsets",
        summary="Find how two views, splits or datasets differ, and in which images.",
        command="comparison",
        run_type="ComparisonRun",
        result="comparison",
        tab="compare",
    ),
    Entry(
        "compute_exif",
        module="analyses.metadata.exif",
        label="Read EXIF",
        summary="Read each photo's camera, time and country from its EXIF data.",
        command="exif",
        run_type="ExifRun",
        result="EXIF",
        tab="metadata",
    ),
    Entry(
        "compute_sensitivity",
        module="analyses.model.sensitivity",
        label="Compute a model's sensitivity",
        summary="Measure how a classifier's accuracy depends on each colour channel and on rotation.",
        command="sensitivity",
        run_type="SensitivityRun",
        result="sensitivity",
        tab="model",
    ),
    Entry(
        "compute_error_profile",
        module="analyses.model.error_profile",
        label="Relate errors to components",
        summary="Find the components and signals along which a model's errors rise.",
        command="error-profile",
        run_type="ErrorProfileRun",
        result="errors along fields",
        tab="model",
    ),
    Entry(
        "compute_position_bias",
        module="analyses.model.position_bias",
        label="Compute a detector's position bias",
        summary="Map how well a detector finds a class at each place in the frame.",
        command="position-bias",
        run_type="PositionBiasRun",
        result="position bias",
        tab="model",
    ),
    Entry(
        "compute_saliency",
        module="analyses.model.saliency",
        label="Compute saliency",
        summary="Show where a classifier looks, and score how well that matches the annotations.",
        command="saliency",
        run_type="SaliencyRun",
        result="saliency",
        tab="model",
    ),
    Entry(
        "compute_difficulty",
        module="analyses.model.difficulty",
        label="Compute difficulty",
        summary="Score each sample by the share of checkpoints or models that got it right.",
        command="difficulty",
        run_type="DifficultyRun",
        result="difficulty",
        tab="model",
    ),
    Entry(
        "make_previews",
        module="analyses.previews",
        label="Make previews for the grid",
        summary="Show TIFF, DICOM and other files that a browser cannot, through previews.",
        command="previews",
        run_type="PreviewRun",
    ),
)

TOOLS = _by_name(
    Entry(
        "survey",
        module="workflows.survey",
        label="Run the usual analyses",
        summary="Find the copies, edge cases, components, signals, means and density maps that are missing.",
        tab="overview",
    ),
    Entry(
        "check",
        module="workflows.check",
        label="Check the dataset",
        summary="List what is wrong with the dataset, or with a new batch for a reference dataset.",
        tab="overview",
    ),
    Entry(
        "apply_run", "runs.saved", "Score new samples", "Score samples with a saved run, without refitting."
    ),
    Entry("delete_run", "runs.saved", "Delete a run", "Delete a run with its fields. No sample is deleted."),
    Entry(
        "tag_for_removal",
        "workflows.decisions",
        "Tag for removal",
        "Give samples the tag 'remove', with a reason.",
    ),
    Entry(
        "tag_to_keep",
        "workflows.decisions",
        "Tag to keep",
        "Give samples the tag 'keep', which removals pass over.",
    ),
    Entry(
        "undo_decision",
        "workflows.decisions",
        "Undo the latest decision",
        "Take back the latest removal or keeping.",
    ),
    Entry(
        "undo_removal",
        "workflows.decisions",
        "Undo tagging for removal",
        "Take back the latest tagging for removal.",
    ),
    Entry(
        "export_cleaned",
        module="workflows.export",
        label="Export without the removed samples",
        summary="Write a copy without what is tagged 'remove', and a list of what was left out.",
    ),
    Entry(
        "report",
        "workflows.report",
        "Write a report",
        "Write the findings, every run's figures and what was tagged to one HTML file.",
    ),
    Entry(
        "map_components",
        "analyses.components.map",
        "Map a run in 2-D",
        "Plot a run's components in FiftyOne's Embeddings panel.",
        panel="Embeddings",
    ),
)

ON_WORKERS = (*ANALYSES, "survey", "check", "apply_run")
"""The functions that may read images on a Dask cluster."""
