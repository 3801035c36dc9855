"""One HTML file with every run's figures and what was tagged, to send to someone who has no FiftyOne."""

import logging
import warnings
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from textwrap import shorten
from typing import Annotated

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..analyses.components.autoencoder import AutoencoderRun
from ..analyses.components.run import ComponentRun
from ..analyses.metadata.associations import HEADINGS, associate, describing_columns, varied
from ..core.errors import InputError, ResultWarning
from ..core.images import IntensityScale
from ..core.privacy.aliases import Aliases
from ..core.privacy.locations import Locations, names_coordinates
from ..core.runtime.cache import cache_root
from ..core.words import counted
from ..figures import pictures
from ..figures.metadata import distribution_figure
from ..figures.report import Section, ShownFinding, TextTable, report_page, shareable, without_names, words_of
from ..runs import provenance
from ..runs.catalog import ANALYSES
from ..runs.declaration import Progress, Prominent, checked_by, declared, reporting
from ..runs.run import Run
from ..runs.saved import list_runs, load_run
from ..store import records, removals, scores
from ..store.columns import Rows, filled_columns, list_columns
from ..store.distributions import distribution
from ..store.internals import has_stages, root_dataset
from ..store.names import personal_values, stored_texts
from ..store.tags import TAG
from ..store.targets import Target
from ..store.views import every_slice
from .check import current_findings, missing_results

STRIP_LENGTH = 6
MOST_FIELDS = 16
MOST_ROWS = 20
LONGEST_OPTION = 200  # A model may have a thousand classes.
SHOWN_A_REASON = 12
MEANS_LEFT_OUT = "These means are left out, as each of their groups may be one person."
TYPED_COORDINATES = "Left out, as it may give coordinates"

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
    """Write the findings, every run's figures and what was tagged to one HTML file, which opens offline.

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
    locations = _locations(root)
    parts: dict[str, Callable[[Section], None]] = {
        "Findings": partial(_describe_findings, root, locations, thumbnails),
        "Tagged for removal": partial(_describe_removals, root, locations, thumbnails),
        "Classes and tags": partial(_describe_classes, root, locations),
    }
    for key in list_runs(root):
        parts[_heading(key)] = partial(_describe_run, root, key, locations, thumbnails)
    with reporting(progress) as tell:
        sections = []
        for done, (title, describe) in enumerate(parts.items()):
            tell("Drawing the report", done / len(parts))
            sections.append(_section(title, describe, locations))
        title = locations.hide(root.name)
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


def _section(title: str, describe: Callable[[Section], None], locations: Locations) -> Section:
    """Fill a section as far as it goes. One that fails says so, and stops no other."""
    section = Section(title)
    try:
        describe(section)
    except InputError as refusal:
        section.notes.append(f"This could not be drawn. {locations.hide(str(refusal))}")
    except Exception as error:
        logger.exception("The report's section '%s' failed", title)
        # The message could hold anything, so it stays in the log.
        section.notes.append(f"This could not be drawn, because of a {type(error).__name__}.")
    return section


def _locations(dataset: fo.Dataset) -> Locations:
    """Gather the paths that can get into a text: those in fields and options, and this machine's folders."""
    options = [value for header in records.list_headers(dataset) for value in header.options.values()]
    folders = [Path.home(), Path.cwd(), cache_root(), fo.config.default_dataset_dir]
    return Locations(chain(stored_texts(dataset), options, (f"{folder}/" for folder in folders)))


def _typed(dataset: fo.Dataset, text: str, locations: Locations) -> str:
    """Let in a reason or a component's name. One such as "latitude: 48.8 to 48.9" is withheld whole."""
    fields = filter(names_coordinates, dataset.get_field_schema(flat=True))
    if names_coordinates(text) and any(path in text for path in fields):
        return TYPED_COORDINATES
    return locations.hide(text)


def _coordinates_read(run: Run) -> str | None:
    """Name a field of coordinates whose values a run holds, as its groups, sides or quantiles."""
    label_fields, groupings = provenance.inputs_of(run.header)
    sides = [side.partition("=")[0] for side in run.options.get("sides", []) if "=" in side]
    followed = run.options.get("fields") or []
    return next(filter(names_coordinates, [*label_fields, *groupings, *sides, *followed]), None)


def _without_locations(run: Run, locations: Locations) -> Run:
    """Copy a run without the paths that it has stored, so that nothing it draws has any."""
    body = run.body
    names = {
        field: _typed(run.dataset, name, locations) for field, name in body.edits.get("names", {}).items()
    }
    reasons = {reason: locations.hide(reason) for reason in set(body.skipped.values())}
    body = replace(
        body,
        details=locations.hide(body.details),
        skipped={id_: reasons[reason] for id_, reason in body.skipped.items()},
        notes=locations.hide(body.notes),
        edits=body.edits | {"names": names},
    )
    return type(run)(run.dataset, replace(run.header, options=locations.hide(run.options)), body)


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


def _describe_findings(dataset: fo.Dataset, locations: Locations, thumbnails: bool, section: Section) -> None:
    check = current_findings(dataset)
    section.headline = check.headline
    section.notes += locations.hide(check.notes)
    if missing := missing_results(dataset):
        section.notes.append(f"Not computed yet, so there may be more: {', '.join(missing)}.")
    if check.dismissed:
        section.lines.append(f"Dismissed, and not listed: {counted(len(check.dismissed), 'finding')}.")
    for finding in check.findings:
        shown = [uri for _, uri in finding.thumbnails(SHOWN_A_REASON) if uri] if thumbnails else []
        summary = locations.hide(finding.summary)
        section.findings.append(ShownFinding(finding.severity, summary, finding.advice, shown))


def _describe_removals(dataset: fo.Dataset, locations: Locations, thumbnails: bool, section: Section) -> None:
    reasons = [
        (target, _typed(dataset, reason, locations), ids)
        for target in removals.tagged_targets(dataset)
        for reason, ids in removals.ids_by_reason(dataset, target).items()
    ]
    reasons.sort(key=lambda found: -len(found[2]))
    total = sum(len(ids) for _, _, ids in reasons)
    section.lines.append(
        f"{total:,} with the tag '{TAG}'. Nothing has been deleted." if total else "Nothing is tagged."
    )
    rows = [[reason, _kind(target), f"{len(ids):,}"] for target, reason, ids in reasons]
    section.tables[""] = TextTable(["Reason", "What", "Count"], rows)
    for target, reason, ids in reasons[:MOST_ROWS] if thumbnails else []:
        examples = scores.examples_by_id(dataset, target, ids[:SHOWN_A_REASON])
        section.strips[f"{reason} ({_kind(target)})"] = _thumbnails(examples, None)


def _kind(target: Target) -> str:
    return f"labels in {target.label_field}" if target.labels else "frames" if target.frames else "samples"


def _describe_classes(dataset: fo.Dataset, locations: Locations, section: Section) -> None:
    samples = every_slice(dataset)
    rows = Rows.of(samples)
    columns = [column for column in list_columns(samples) if not names_coordinates(column.path)]
    columns = filled_columns(rows, describing_columns(dataset, columns))
    shown = [column for column in columns if column.is_class or column.path == "tags"]
    for column in shown:
        values = distribution(rows, column)
        values = values._replace(split=replace(values.split, names=locations.hide(values.split.names)))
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
    pairs = [
        found._replace(label=locations.hide(found.label), trait=locations.hide(found.trait))
        for found in varied(associations, MOST_ROWS)
    ]
    section.tables[f"What goes with {shown[0].path}"] = TextTable(HEADINGS, [pair.cells for pair in pairs])


def _describe_run(
    dataset: fo.Dataset, key: str, locations: Locations, thumbnails: bool, section: Section
) -> None:
    stored = load_run(dataset, key)
    entry = ANALYSES[stored.header.analysis]
    section.title = f"{section.title}: {entry.result}" if entry.result else section.title
    if path := _coordinates_read(stored):
        section.notes.append(f"This is left out, as '{path}' may hold coordinates.")
        return
    run = _without_locations(stored, locations)
    options = ", ".join(
        f"{name}={shorten(str(value), LONGEST_OPTION)}"
        for name, value in run.options.items()
        if value is not None
    )
    section.lines += [
        entry.summary,
        f"Computed on {run.created_at:%Y-%m-%d}" + (f" with {options}." if options else "."),
    ]
    section.headline = run.headline
    section.notes += [note for note in run.notes if note not in run.headline]
    if stale := provenance.staleness(stored):
        section.notes.append(stale)
    if thumbnails:
        section.strips |= _strips(run)
    section.figures |= {title: shareable(figure, thumbnails) for title, figure in run.figures().items()}
    section.tables |= run.tables()
    skipped = [[why, f"{count:,}"] for why, count in Counter(run.skipped.values()).most_common(MOST_ROWS)]
    section.tables["Could not be used"] = TextTable(["Reason", "Count"], skipped)


def _strips(run: Run) -> Iterator[tuple[str, list[str]]]:
    """Give a run's rows of thumbnails, by caption."""
    for title, ids in list(run.strips().items())[:MOST_ROWS]:
        examples = scores.examples_by_id(run.dataset, run.header.target, ids[:STRIP_LENGTH])
        yield title, _thumbnails(examples, run.scale)
    if isinstance(run, AutoencoderRun):
        pairs = run.reconstructions[: STRIP_LENGTH // 2]
        images = [pictures.data_uri(image) for pair in pairs for image in pair]
        yield "Held-out images, each before its reconstruction", images
    yield from _ends(run)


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
