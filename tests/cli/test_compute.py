from typing import Annotated, Literal

import fiftyone as fo
import pytest
from cyclopts import App
from pydantic import Field

from eigenlens.plugin.cli.compute import as_command
from eigenlens.plugin.cli.main import app
from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.runs.catalog import ANALYSES
from eigenlens.plugin.runs.declaration import options_of


def measure(
    samples,
    *,
    method: Literal["pca", "ica"] = "pca",
    n_parts: Annotated[int, Field(ge=1)] = 15,
    size: int | tuple[int, int] | str | None = None,
    progress: bool | None = None,
):
    """Measure things.

    Args:
        samples: A dataset or view.
        method: Which decomposition.
        n_parts: How many parts to keep.
        size: The side, or the height and width.
        progress: Whether to show a bar.
    """
    return len(samples), method, n_parts, size


@pytest.fixture
def run(capsys):
    dataset = fo.Dataset("scans")
    dataset.add_samples([fo.Sample("a.png"), fo.Sample("b.png")], progress=False)
    dataset.save_view("first", dataset.limit(1))

    def run(line):
        App(default_command=as_command(measure), result_action="return_value")(line)
        return capsys.readouterr().out.strip()

    return run


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("scans", (2, "pca", 15, None)),
        ("scans --method ica --n-parts 3 --view first", (1, "ica", 3, None)),
        ("scans --size 32", (2, "pca", 15, 32)),
        ("scans --size 32x64", (2, "pca", 15, "32x64")),
    ],
)
def test_flags_reach_the_function(run, line, expected):
    assert run(line) == str(expected)


def test_help_comes_from_the_docstring(run):
    text = run("--help")

    assert all(words in text for words in ["Measure things.", "--n-parts", "How many parts to keep.", "15"])
    assert "--progress" not in text


@pytest.mark.parametrize(("line", "hint"), [("scan", "'scans'"), ("scans --view last", "It has 'first'")])
def test_a_wrong_name_gets_the_right_ones(run, line, hint):
    with pytest.raises(InputError, match=hint):
        run(line)


@pytest.mark.parametrize("entry", ANALYSES.values(), ids=lambda entry: entry.command)
def test_every_analysis_takes_a_command_line_with_only_what_it_requires(entry):
    required = ["word" for option in options_of(entry.load()) if option.default is option.empty]
    _, bound, _ = app.parse_args(["compute", entry.command, "scans", *required], exit_on_error=False)
    assert list(bound.args) == ["scans", *required]
