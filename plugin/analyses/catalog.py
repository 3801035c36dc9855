"""The functions that are also operators and commands. Listing them imports none of them."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """Where a declared function is, and what to call it in menus.

    Attributes:
        name: The function's name, which is also its operator's.
        module: The file in this package that holds it.
        label: Its name in menus.
        summary: One line on what it does.
        command: Its name after `eigenlens compute`.
        run_type: The class, in the same file, of the runs that it saves.
        result: What its runs are called in lists.
        panel: The panel that shows its results.
    """

    name: str
    module: str
    label: str
    summary: str
    command: str = ""
    run_type: str = ""
    result: str = ""
    panel: str = ""

    def load(self) -> Callable[..., Any]:
        return getattr(import_module(f".{self.module}", __package__), self.name)

    def load_run_type(self) -> Any:
        return getattr(import_module(f".{self.module}", __package__), self.run_type)


def _by_name(*entries: Entry) -> dict[str, Entry]:
    return {entry.name: entry for entry in entries}


ANALYSES = _by_name(
    Entry(
        "compute_eigenimages",
        module="eigenimages",
        label="Compute eigen-images",
        summary="Find the main ways in which the images' pixels differ, and score each image on them.",
        command="eigenimages",
        run_type="EigenimageRun",
        result="eigen-images",
        panel="eigenlens_components",
    ),
    Entry(
        "compute_autoencoder_components",
        module="autoencoder",
        label="Compute autoencoder components",
        summary="Train a small autoencoder, and score each image on the main directions of its codes.",
        command="autoencoder",
        run_type="AutoencoderRun",
        result="autoencoder",
        panel="eigenlens_components",
    ),
    Entry(
        "make_previews",
        module="previews",
        label="Make previews for the grid",
        summary="Show TIFF, DICOM and other files that a browser cannot, through previews.",
        command="previews",
        run_type="PreviewRun",
    ),
)

TOOLS = _by_name(
    Entry("apply_run", "saved", "Score new samples", "Score samples with a saved run, without refitting."),
    Entry("delete_run", "saved", "Delete a run", "Delete a run with its fields. No sample is deleted."),
    Entry("tag_for_removal", "cleaning", "Tag for removal", "Give samples the tag 'remove', with a reason."),
    Entry(
        "undo_removal", "cleaning", "Undo tagging for removal", "Take back the latest tagging for removal."
    ),
    Entry(
        "export_cleaned",
        module="export",
        label="Export without the removed samples",
        summary="Write a copy without what is tagged 'remove', and a list of what was left out.",
    ),
)
