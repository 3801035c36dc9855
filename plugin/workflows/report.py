"""One HTML file with every run's figures and what was tagged, to send to someone who has no FiftyOne."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import Annotated

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..analyses.components.run import ComponentRun
from ..analyses.metadata.associations import HEADINGS, associate, describing_columns, varied
from ..core.errors import InputError, ResultWarning
from ..core.images import IntensityScale
from ..core.privacy.aliases import Aliases
from ..core.privacy.redaction import names_coordinates
from ..figures import pictures
from ..figures.metadata import distribution_figure
from ..figures.report import Section, TextTable, report_page, shareable, without_names, words_of
from ..runs.catalog import ANALYSES
from ..runs.declaration import Progress, Prominent, checked_by, declared, reporting
from ..runs.run import Run
from ..runs.saved import list_runs, load_run
from ..store import records, removals, scores
from ..store.columns import Rows, filled_columns, list_columns
from ..store.distributions import distribution
from ..store.internals import has_stages, root_dataset
from ..store.names import personal_values
from ..store.tags import TAG
from ..store.targets import Target
from ..store.views import every_slice

STRIP_LENGTH = 6
MOST_FIELDS = 16
MOST_ROWS = 20
LONGEST_OPTION = 200  # A model may have a thousand classes.
SHOWN_A_REASON = 12
MEANS_LEFT_OUT = "These means are left out, as each of their groups may be one person."

logger = logging.getLogger(__name__)


def _check(dataset: SampleCollection, path: Path, overwrite: bool) -> None:
    path = path.expanduser().absolute()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"'{path}' does not name an HTML file. Give a name such as report.html.")
    if path.exists() and not overwrite:
        raise InputError(f"'{path}' already exists. Choose another name, or turn on overwrite.")


@declared
@checked_by(_check)
def report(
    dataset: SampleCollection,
    path: Annotated[Path, Prominent()],
    *,
    thumbnails: Annotated[bool, Prominent()] = True,
    keep_names: bool = False,
    overwrite: bool = False,
    progress: Progress = None,
) -> Path:
    """Write every run's figures and what was tagged to one HTML file, which opens offline.

    Args:
        dataset: The dataset. A report covers all of it, also when it is given a view.
        path: The file to write, such as report.html.
        thumbnails: Show individual samples. Turn this off to share a report on images that must stay
            private. The names of folders, files, patients and the like then give way to aliases.
        keep_names: Without thumbnails, still give those names, such as of classes that are folders.
        overwrite: Replace the file if it exists.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        Where the file is.
    """
    path, root = Path(path).expanduser().absolute(), root_dataset(dataset)
    _check(dataset, path, overwrite)
    parts: dict[str, Callable[[Section], None]] = {
        "Tagged for removal": partial(_describe_removals, root, thumbnails),
        "Classes and tags": partial(_describe_classes, root),
    }
    parts |= {_heading(key): partial(_describe_run, root, key, thumbnails) for key in list_runs(root)}
    with reporting(progress) as tell:
        sections = []
        for done, (title, describe) in enumerate(parts.items()):
            tell("Drawing the report", done / len(parts))
            sections.append(_without_coordinates(root, _section(title, describe)))
        title = root.name
        summary = f"{len(every_slice(root)):,} samples. Written by Eigenlens on {datetime.now(UTC):%Y-%m-%d}."
        if not thumbnails:
            summary += " Pictures that could show a single sample are left out."
        if not (thumbnails or keep_names):
            title = "Dataset report"
            sections = _anonymous(root, dict(zip(parts, sections, strict=True)))
            summary += " Words in square brackets stand for names."
        page = report_page(title, summary, sections)
        tell("Saving", 0.0)
        _write(path, page, overwrite)
    if has_stages(dataset):
        warnings.warn("The report covers the whole dataset, not only the view.", ResultWarning, stacklevel=3)
    return path


def _heading(key: str) -> str:
    return f"Run {key}"


def _write(path: Path, page: str, overwrite: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Mode "x" also spares a file that has appeared since the check.
        with path.open("wb" if overwrite else "xb") as file:
            file.write(page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"'{path}' cannot be written: {error.strerror}. Choose another place.") from error


def _section(title: str, describe: Callable[[Section], None]) -> Section:
    """Fill a section as far as it goes. One that fails says so, and stops no other."""
    section = Section(title)
    try:
        describe(section)
    except InputError as refusal:
        section.notes.append(f"This could not be drawn. {refusal}")
    except Exception as error:
        logger.exception("The report's section '%s' failed", title)
        # The message could hold anything, so it stays in the log.
        section.notes.append(f"This could not be drawn, because of a {type(error).__name__}.")
    return section


def _without_coordinates(dataset: fo.Dataset, section: Section) -> Section:
    """Withhold a section that speaks of a field such as `latitude`, since it may give that field's values."""
    words = words_of([section.lines, section.notes, section.figures, list(section.figures)])
    for path in filter(names_coordinates, dataset.get_field_schema(flat=True)):
        if re.search(rf"\b{re.escape(path)}\b", words):
            return Section(section.title, notes=[f"This is left out, as '{path}' may hold coordinates."])
    return section


def _anonymous(dataset: fo.Dataset, sections: dict[str, Section]) -> list[Section]:
    """Give aliases to whatever may name a person or their data. Runs' sections are keyed by `_heading`."""
    headers = records.list_headers(dataset)
    units = {header.options["unit"] for header in headers if header.options.get("unit")}
    groupings = [header.options.get("group_by") for header in headers]
    sides = [side for header in headers for side in header.options.get("sides", [])]
    reasons = [list(removals.ids_by_reason(dataset, target)) for target in removals.tagged_targets(dataset)]
    values = personal_values(dataset, units, shown=words_of([groupings, sides, reasons]))
    values.setdefault("dataset", []).extend([dataset.name, *filter(fo.dataset_exists, sides)])
    withheld = {
        _heading(header.key): Section(_heading(header.key), notes=[MEANS_LEFT_OUT])
        for header in headers
        if _may_average_people(dataset, header, values)
    }
    aliases = Aliases(values)
    return [without_names(section, aliases.hide) for section in (sections | withheld).values()]


def _may_average_people(dataset: fo.Dataset, header: records.Header, personal: Container[str]) -> bool:
    """Tell whether a run has means by a personal field, or by one whose values cannot be looked up.

    Their captions may be dates or small numbers, which no search of the text would find.
    """
    paths = header.options["group_by"] if header.analysis == "compute_mean_images" else []
    return any(path in personal or not dataset.has_field(header.target.in_dataset(path)) for path in paths)


def _describe_removals(dataset: fo.Dataset, thumbnails: bool, section: Section) -> None:
    reasons = [
        (target, *found)
        for target in removals.tagged_targets(dataset)
        for found in removals.ids_by_reason(dataset, target).items()
    ]
    reasons.sort(key=lambda found: -len(found[2]))
    total = sum(len(ids) for _, _, ids in reasons)
    section.lines.append(
        f"{total:,} with the tag '{TAG}'. Nothing has been deleted." if total else "Nothing is tagged."
    )
    rows = [[reason, _kind(target), f"{len(ids):,}"] for target, reason, ids in reasons]
    section.tables.append(TextTable(["Reason", "What", "Count"], rows))
    for target, reason, ids in reasons[:MOST_ROWS] if thumbnails else []:
        examples = scores.examples_by_id(dataset, target, ids[:SHOWN_A_REASON])
        section.strips[f"{reason} ({_kind(target)})"] = _thumbnails(examples, None)


def _kind(target: Target) -> str:
    return f"labels in {target.label_field}" if target.labels else "frames" if target.frames else "samples"


def _describe_classes(dataset: fo.Dataset, section: Section) -> None:
    samples = every_slice(dataset)
    rows = Rows.of(samples)
    columns = [column for column in list_columns(samples) if not names_coordinates(column.path)]
    columns = filled_columns(rows, describing_columns(dataset, columns))
    shown = [column for column in columns if column.is_class or column.path == "tags"]
    for column in shown:
        values = distribution(rows, column)
        caption = (
            f"{column.path}, without {values.unlisted:,} rarer values" if values.unlisted else column.path
        )
        section.figures[caption] = shareable(distribution_figure(values, "Samples"), thumbnails=False)
    if not shown:
        section.lines.append("The samples have no classes or tags.")
        return
    # The user's other fields may identify people, and nobody has asked to share those.
    associations, _ = associate(
        rows, shown[0], [column for column in columns if column in shown or column.owner]
    )
    section.tables.append(TextTable(HEADINGS, [found.cells for found in varied(associations, MOST_ROWS)]))


def _describe_run(dataset: fo.Dataset, key: str, thumbnails: bool, section: Section) -> None:
    run = load_run(dataset, key)
    entry = ANALYSES[run.header.analysis]
    section.title = f"{section.title}: {entry.result}" if entry.result else section.title
    options = ", ".join(
        f"{name}={shorten(str(value), LONGEST_OPTION)}"
        for name, value in run.options.items()
        if value is not None
    )
    section.lines += [
        entry.summary,
        f"Computed on {run.created_at:%Y-%m-%d}" + (f" with {options}." if options else "."),
    ]
    section.notes += run.notes
    skipped = Counter(run.skipped.values()).most_common(MOST_ROWS)
    section.tables.append(TextTable(["Could not be used", "Count"], [[why, f"{n:,}"] for why, n in skipped]))
    if thumbnails:
        section.strips |= _ends(run)
    section.figures |= {title: shareable(figure, thumbnails) for title, figure in run.figures().items()}


def _ends(run: Run) -> Iterator[tuple[str, list[str]]]:
    """Show the items at both ends of each of a run's scores."""
    paths = run.score_paths
    for path in paths[:MOST_FIELDS]:
        title = run.title_of(path) if isinstance(run, ComponentRun) else path
        for end, descending in (("lowest", False), ("highest", True)):
            examples = scores.find_examples(run.dataset, path, descending, STRIP_LENGTH)
            yield f"{title}, {end}", _thumbnails(examples, run.scale)


def _thumbnails(examples: Sequence[scores.Example], scale: IntensityScale | None) -> list[str]:
    return list(filter(None, pictures.thumbnails([example.source for example in examples], scale)))
