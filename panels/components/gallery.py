"""The cards of the Components tab, and the words for what a component follows."""

from collections.abc import Callable
from functools import lru_cache

from ...plugin.analyses.components.run import MOST_SAID, ComponentRun
from ...plugin.core.components.explanations import Explanation
from ...plugin.figures.pictures import data_uri, thumbnails
from ...plugin.store.scores import find_examples
from ..kit import widgets as ui
from ..kit.widgets import Widget, on

ENDS = {"low": "Lowest first", "high": "Highest first"}


def card(
    run: ComponentRun, path: str, explanation: Explanation | None, choose: Callable[..., None], selected: bool
) -> Widget:
    """Show one field. Each of its two pictures calls `choose` with the field and that end."""
    title = run.title_of(path)
    pictures = [
        ui.picture(source, f"{title}, {ENDS[end].lower()}", on(choose, field=path, end=end))
        for end, source in zip(ENDS, _end_pictures(run, path), strict=False)
    ]
    event, hint = on(choose, field=path, end="high"), _in_brief(explanation) if explanation else ""
    if path not in run.fields:
        return ui.card(title, pictures, event, selected, hint=hint)
    ratios = run.explained_variance_ratio
    ratio = ratios[run.fields.index(path)]
    return ui.card(title, pictures, event, selected, f"{ratio:.1%}", float(ratio / ratios.max()), hint)


def in_full(explanation: Explanation) -> list[Widget]:
    """Say what a component follows, and why to doubt it."""
    lines = []
    if explanation.follows:
        lines.append(f"Follows {'; '.join(explanation.follows[:MOST_SAID])}.")
    if explanation.doubts:
        lines.append(f"⚠ Not stable: it {' and '.join(explanation.doubts)}.")
    return [ui.text(line) for line in lines]


def end_title(end: str, explanation: Explanation | None) -> str:
    """Name an end, with what its images have in common."""
    title, shared = f"{end.capitalize()}est", getattr(explanation, end, None)
    return f"{title}: {'; '.join(shared[:MOST_SAID])}" if shared else title


def _in_brief(explanation: Explanation) -> str:
    strongest = next(iter([*explanation.follows, *explanation.high, *explanation.low]), "")
    return f"⚠ {strongest}" if strongest and explanation.doubts else strongest


@lru_cache(maxsize=512)
def _end_pictures(run: ComponentRun, path: str) -> list[str | None]:
    """Show a field's two ends, by real images where it has no pictures of its own."""
    if path in run.fields and (pictures := run.pictures()) is not None:
        return [data_uri(end, 128) for end in pictures[run.fields.index(path)]]
    ends = (find_examples(run.dataset, path, descending=high, count=1) for high in (False, True))
    return thumbnails([example.source for end in ends for example in end], run.scale)
