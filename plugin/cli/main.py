"""The `eigenlens` command. Each subcommand imports what it needs, so that help appears at once."""

import json
import os
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from cyclopts import App, Parameter, validators

from ..core.errors import InputError, ResultWarning, is_disk_full
from ..core.runtime.progress import Report
from ..runs.catalog import ANALYSES, TOOLS
from ..setup.connection import explaining_database_errors
from . import background

if TYPE_CHECKING:
    from fiftyone import Dataset

Port = Annotated[
    int | None,
    Parameter(
        help="The App's port. By default, the first free one from 5151.",
        validator=validators.Number(gte=1, lte=65535),
    ),
]
Browser = Annotated[bool, Parameter(help="Open the App in a web browser.")]

FOUND_ERRORS = 3
"""The exit status of a check that found an error. Bad input gives 1."""

_SUGGESTION = re.compile(
    r"\b(format|include_masks|key|label_field|labels)=(?:'([\w-]+)'|True)(?! is not allowed)"
)

app = App(
    name="eigenlens",
    help="See what an image dataset is made of, and get the wrong images out of it.",
    version=lambda: version("eigenlens"),
)


@app.command(sort_key=1)
def demo(*, port: Port = None, browser: Browser = True) -> None:
    """Make a synthetic dataset of scans, open it in the App, and analyse it meanwhile."""

    def load(report: Report) -> tuple[Dataset, list[str]]:
        from .demo.dataset import make_demo

        dataset = make_demo(report)
        faults = len(dataset.exists("planted_fault"))
        return dataset, [f"Dataset {dataset.name!r}: {len(dataset):,} images, {faults} with a planted_fault."]

    _explore(load, port, browser)


@app.command(name="open", sort_key=2)
def open_(
    folder_or_dataset: str,
    /,
    *,
    port: Port = None,
    browser: Browser = True,
    labels: str | None = None,
    include_masks: bool | None = None,
    scheduler: str | None = None,
) -> None:
    """Open a folder or a dataset in the App, and analyse it meanwhile. Earlier results are reused.

    Args:
        folder_or_dataset: A folder of images or videos with any labels, or the name of a FiftyOne dataset.
        port: The App's port.
        browser: Open the App in a web browser.
        labels: Settles an ambiguous layout: folders, none, a format's name, a column's name, or auto.
        include_masks: Import segmentation masks as images too. The dataset remembers both options.
        scheduler: The address of a Dask scheduler, to read the images on its workers.
    """
    if scheduler:
        os.environ["DASK_SCHEDULER_ADDRESS"] = scheduler  # For the survey's process and the App's.

    _explore(partial(_load, folder_or_dataset, labels=labels, include_masks=include_masks), port, browser)


@app.command(sort_key=2)
def check(
    folder_or_dataset: str,
    /,
    *,
    against: str | None = None,
    as_json: Annotated[bool, Parameter(name="--json", negative="")] = False,
    labels: str | None = None,
    include_masks: bool | None = None,
    scheduler: str | None = None,
) -> int:
    """List what is wrong with a folder or a dataset, and exit with 3 if any of it is an error.

    Args:
        folder_or_dataset: A folder of images or videos with any labels, or the name of a FiftyOne dataset.
        against: A reference folder or dataset, to judge the other as a new batch for it.
        as_json: Print the findings as JSON, with the files of each.
        labels: Settles an ambiguous layout: folders, none, a format's name, a column's name, or auto.
        include_masks: Import segmentation masks as images too.
        scheduler: The address of a Dask scheduler, to read the images on its workers.
    """
    with redirect_stdout(sys.stderr):  # Nothing but the answer may reach a program that reads it.
        from ..core.runtime.cluster import on_cluster
        from ..runs.declaration import reporting
        from ..setup.mongod import ensure_mongod
        from ..workflows.check import check as check_samples

        ensure_mongod()
        with reporting(None) as report:
            reference = None if against is None else _load(against, report)[0]
            dataset, messages = _load(folder_or_dataset, report, labels=labels, include_masks=include_masks)
        for message in messages:
            print(_with_flags(message))
        with on_cluster(scheduler):
            result = check_samples(dataset, reference)
    print(json.dumps(result.to_json(), indent=2) if as_json else result)
    if result.findings and not as_json:
        print("To list the files, add --json. To see the images, use eigenlens open.", file=sys.stderr)
    return FOUND_ERRORS if result.errors else 0


@app.command(name=background.COMMAND, show=False)
def survey_in_background() -> None:
    """Be the process that `open` starts."""
    from .background_survey import survey_until_stopped

    survey_until_stopped(say=lambda message: _say(_with_flags(message), sys.stdout))


compute = App(name="compute", help="Run one analysis on a dataset, with options.", sort_key=3)
app.command(compute)
for name, entry in ANALYSES.items():
    compute.command(f"{__package__}.compute:{name}", name=entry.command, help=entry.summary)

for command, name in {"survey": "survey", "map": "map_components"}.items():
    compute.command(f"{__package__}.compute:{name}", name=command, help=TOOLS[name].summary)

for command, name in {"export": "export_cleaned", "report": "report"}.items():
    app.command(f"{__package__}.compute:{name}", name=command, help=TOOLS[name].summary, sort_key=4)

app.command(
    f"{__package__}.compute:account",
    name="account",
    help="Print what the import of a folder read, and every file that has a problem.",
    sort_key=4,
)


@app.command(sort_key=5)
def install() -> None:
    """Add the plugin to FiftyOne or update it, and set up a database if FiftyOne lacks one."""
    from ..setup.install import set_up

    print(f"The plugin is in {set_up()}.")


@app.command(sort_key=6)
def uninstall() -> None:
    """Remove the plugin from FiftyOne. Datasets and results stay."""
    from ..setup.install import uninstall_plugin

    folder = uninstall_plugin()
    print(f"Removed {folder}." if folder else "The plugin is not installed.")


@app.command(sort_key=7)
def doctor() -> int:
    """Check the versions, the database, the plugin, the device and the extras."""
    from ..setup.doctor import examine

    healthy = True
    for finding in examine():
        print(f"{'ok' if finding.ok else 'PROBLEM':<8} {finding.part:<9} {finding.detail}", flush=True)
        healthy &= finding.ok
    return 0 if healthy else 1


@app.command(sort_key=8)
def cache(*, clear: Annotated[bool, Parameter(negative="")] = False) -> None:
    """Show the cache of network features, reduced decodings and unfinished training.

    Args:
        clear: Delete it. No dataset, run or tag is lost.
    """
    from ..core.runtime.cache import cache_capacity, cache_root, cached_bytes, clear_cache

    sizes = cached_bytes()
    if clear:
        clear_cache()
        print(f"Cleared {sum(sizes.values()) / 1e6:,.0f} MB from {cache_root()}.")
        return
    print(f"The cache is in {cache_root()}. Features and pixels may take {cache_capacity() / 1e9:g} GB.")
    for kind, size in sizes.items():
        print(f"  {kind:<12} {size / 1e6:>8,.1f} MB")
    print("To delete it, run: eigenlens cache --clear")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status. A problem that the user can fix shows no traceback."""
    show_other_warning = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *details: Any, **more: Any) -> None:
        if issubclass(category, ResultWarning):
            _say(f"Note: {_with_flags(str(message))}", sys.stderr)
        else:
            show_other_warning(message, category, *details, **more)

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            with explaining_database_errors(), _explaining_full_disk():
                app(arguments)
        except InputError as error:
            print(f"Error: {_with_flags(str(error))}", file=sys.stderr)
            sys.exit(1)


@contextmanager
def _explaining_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # Python looks for a temporary folder by writing in each, and does not say why that failed.
        if "No usable temporary directory" in str(error):
            raise InputError(
                f"{error.strerror}. Free some space, or set TMPDIR to another folder."
            ) from error
        if not is_disk_full(error):
            raise
        place = f" at {error.filename}" if error.filename else ""
        raise InputError(f"The disk is full{place}. Free some space, and run the command again.") from error


def _load(folder_or_dataset: str, report: Report, **options: Any) -> tuple[Dataset, list[str]]:
    """Import a folder, or load a dataset. Also give what there is to say about it."""
    from ..folders.load import import_folder, load_dataset

    path = Path(folder_or_dataset).expanduser()
    if folder_or_dataset and path.is_dir():
        dataset, summary, notes = import_folder(path, report, **options)
        more = [f"For every name, run: eigenlens account {shlex.quote(dataset.name)}"] if notes else []
        return dataset, [*summary, *notes, *more]
    try:
        return load_dataset(folder_or_dataset), []
    except InputError as error:
        raise InputError(f"{folder_or_dataset!r} is not a folder. {error}") from error


def _explore(load: Callable[[Report], tuple[Dataset, list[str]]], port: int | None, browser: bool) -> None:
    with background.SurveyProcess() as process:
        from ..runs.declaration import reporting
        from ..setup.install import set_up
        from ..setup.launch import choose_port, serve
        from ..setup.mongod import ensure_mongod

        choose_port(port)  # A busy port is refused before the import, too.
        ensure_mongod()
        set_up()
        with reporting(None) as report:
            dataset, messages = load(report)
        for message in messages:
            print(_with_flags(message), flush=True)
        process.survey(dataset)
        serve(dataset, choose_port(port), browser=browser)
    print("Stopped. The dataset, its results and its tags are saved.")


def _with_flags(message: str) -> str:
    """Spell the options that a message suggests as they are typed on the command line."""
    return _SUGGESTION.sub(lambda match: f"--{match[1].replace('_', '-')} {match[2] or ''}".strip(), message)


def _say(message: str, stream: TextIO) -> None:
    from tqdm import tqdm

    tqdm.write(message, file=stream)  # Above a progress bar, not through it.
    stream.flush()
