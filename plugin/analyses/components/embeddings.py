"""PCA and ICA of embeddings."""

from typing import Annotated

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ...core.components.basis import check_enough_rows, fit_components
from ...core.errors import InputError
from ...core.runtime.progress import Report
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import ComponentCount, ComponentMethod, Key, PatchesField, Seed
from ...runs.run import Scoring, reasons_by_id
from ...store.items import Items, first_items, list_items
from ...store.records import Body
from ...store.targets import Target
from ...store.vectors import vector_fields
from .embedders import embed, source_kind
from .run import ComponentRun, component_outputs, fitted

DEFAULT_MODEL = "resnet18.a1_in1k"


class EmbeddingRun(ComponentRun):
    """Components of embeddings. They have no picture of their own, so real images stand for their ends."""

    ends = ("the lowest image", "the highest image")

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        source, kind = self.options["embeddings"], self.body.details["kind"]
        if kind == "model":
            raise InputError(
                f"This run used a loaded {source}, which cannot be stored. "
                "Compute it again on all the samples, or from an embeddings field."
            )
        revision = self.body.details.get("revision")
        vectors, skipped, scale, _ = embed(samples, items, source, kind, self.scale, report, revision)
        reasons = reasons_by_id(items, skipped)
        if vectors.shape[1] != len(self.basis.mean):
            raise InputError(
                f"These embeddings have {vectors.shape[1]} values, and the run's had {len(self.basis.mean)}. "
                "Compute them with the same model."
            )
        return self._scoring(items.without(skipped), self.basis.transform(vectors).T, reasons, scale)


def _suggestions(samples: SampleCollection) -> list[str]:
    return [*vector_fields(samples, Target.of(samples)), DEFAULT_MODEL]


def _check(
    samples: SampleCollection,
    embeddings: str | fo.Model,
    method: str,
    n_components: int | None,
    patches_field: str | None,
) -> Outputs:
    items = first_items(samples, patches_field)
    check_enough_rows(len(items), n_components)
    source_kind(samples, items.target, embeddings)
    meaning = "the embeddings, in standard deviations"
    return component_outputs("embedding", items.target, method, n_components, meaning)


@declared
@checked_by(_check)
def compute_embedding_components(
    samples: SampleCollection,
    embeddings: Annotated[str | fo.Model, Choices(_suggestions, open=True), Prominent()] = DEFAULT_MODEL,
    method: ComponentMethod = "pca",
    n_components: ComponentCount = None,
    *,
    patches_field: PatchesField = None,
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> EmbeddingRun:
    """Find the main directions of the images' embeddings, and score each image on them.

    Args:
        samples: A dataset or view.
        embeddings: A field of vectors, or a timm or FiftyOne zoo model, which is downloaded once.
        method: PCA finds the largest differences. ICA isolates rare groups.
        n_components: How many components to find. By default 15, or fewer if the images give fewer.
        patches_field: A field of detections or polylines, to analyse the objects.
        seed: Chooses where ICA starts.
        key: The prefix of the fields. By default embedding_pc, or embedding_ic for ICA.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold the scores, in standard deviations.
    """
    with new_run(compute_embedding_components, locals()) as draft:
        items = list_items(samples, patches_field)
        kind = source_kind(samples, items.target, embeddings)
        vectors, skipped, scale, revision = embed(samples, items, embeddings, kind, None, draft.report)
        reasons = reasons_by_id(items, skipped)
        items = items.without(skipped)
        basis = fit_components(vectors, n_components, method, seed, draft.report)
        details = {"feature_shape": vectors.shape[1:], "kind": kind, "revision": revision}
        body = Body(details, basis.to_arrays(), reasons, list(basis.notes), scale=scale)
        return fitted(draft, basis).save_columns(EmbeddingRun, body, items, basis.transform(vectors).T)
