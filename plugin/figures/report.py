"""The report: sections of text, tables, figures and thumbnails as one HTML page that needs no network."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import plotly.graph_objects as go
from jinja2 import Environment
from markupsafe import Markup
from plotly.offline import get_plotlyjs

LEAST_BLENDED = 20
BLEND = "blend"
REVEALING = "revealing"
TEXTS = {"text", "hovertext", "hovertemplate", "ticktext", "name", "labels", "customdata", "x", "y"}
"""Where a figure's JSON holds words for the reader. Elsewhere, a word such as "bar" is one of Plotly's."""

DRAW = """
for (const source of document.querySelectorAll("figure > script")) {
  const { data, layout } = JSON.parse(source.textContent);
  Plotly.newPlot(source.previousElementSibling, data, layout, { displayModeBar: false });
}
"""
PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none';
  img-src data: blob:; style-src 'unsafe-inline'; script-src {{ hashes }}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }}</title>
<style>
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif;
  color: #222; background: #fff; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; padding-top: 1rem; border-top: 1px solid #ccc }
nav { columns: 16rem } nav a { display: block; color: #0072b2 }
figure { margin: 1.2rem 0; overflow-x: auto; break-inside: avoid } figcaption { font-weight: 600 }
table { border-collapse: collapse; margin: 1rem 0; overflow-wrap: break-word }
caption { min-width: 22rem; font-weight: 600; text-align: left }
th, td { padding: .2rem 1.5rem .2rem 0; text-align: left; border-bottom: 1px solid #e4e4e4 }
.note { padding: .4rem .8rem; border-left: 4px solid #e69f00; background: #fdf6e6 }
.strips { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr));
  gap: 0 2rem }
.strips figure { margin: .3rem 0; font-size: 13px }
.strips div { display: grid; grid-template-columns: repeat(6, 1fr); gap: 2px }
.finding { margin: 1.2rem 0; break-inside: avoid }
.finding div { display: grid; grid-template-columns: repeat(12, 1fr); gap: 2px; margin-top: .3rem }
.finding b { padding: .1rem .4rem; border-radius: 4px; font-size: 13px; background: #ffca28 }
.finding b.error { color: #fff; background: #c62828 }
img { width: 100%; aspect-ratio: 1; object-fit: contain; background: #000 }
</style>
</head>
<body>
<h1>{{ title }}</h1>
<p>{{ summary }}</p>
<nav>{% for section in sections %}<a href="#s{{ loop.index }}">{{ section.title }}</a>{% endfor %}</nav>
{% for section in sections %}
<section id="s{{ loop.index }}">
<h2>{{ section.title }}</h2>
{% for line in section.lines %}<p>{{ line }}</p>{% endfor %}
{% if section.headline %}<p><strong>{{ section.headline }}</strong></p>{% endif %}
{% for note in section.notes %}<p class="note">{{ note }}</p>{% endfor %}
{% for finding in section.findings %}
<div class="finding"><b class="{{ finding.severity }}">{{ finding.severity | capitalize }}</b>
<strong>{{ finding.summary }}</strong> {{ finding.advice }}
<div>{% for picture in finding.pictures %}<img src="{{ picture }}" alt="">{% endfor %}</div></div>
{% endfor %}
{% for caption, figure in section.figures.items() if figure.data or figure.layout.images %}
<figure><figcaption>{{ caption }}</figcaption><div></div><script type="application/json">
{{ figure | tojson }}</script></figure>
{% endfor %}
{% for caption, table in section.tables.items() if table.rows %}
<table><caption>{{ caption }}</caption><tr>{% for name in table.columns %}<th>{{ name }}</th>{% endfor %}</tr>
{% for row in table.rows %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>{% endfor %}</table>
{% endfor %}
<div class="strips">{% for caption, pictures in section.strips.items() if pictures %}
<figure><figcaption>{{ caption }}</figcaption>
<div>{% for picture in pictures %}<img src="{{ picture }}" alt="{{ caption }}">{% endfor %}</div></figure>
{% endfor %}</div>
</section>
{% endfor %}
{% for script in scripts %}<script>{{ script }}</script>{% endfor %}
</body>
</html>
"""


class TextTable(NamedTuple):
    """A table of text."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


class ShownFinding(NamedTuple):
    """Something that is wrong with the dataset, with thumbnails as data URIs."""

    severity: str
    summary: str
    advice: str
    pictures: Sequence[str]


@dataclass
class Section:
    """One part of a report.

    Attributes:
        title: Its heading.
        lines: Its paragraphs.
        headline: Its main result.
        notes: What to know before trusting it.
        findings: What is wrong, the worst first.
        figures: By caption, each from `shareable`.
        tables: By caption. Those without rows are not shown.
        strips: Thumbnails as data URIs, by caption.
    """

    title: str
    lines: list[str] = field(default_factory=list)
    headline: str = ""
    notes: list[str] = field(default_factory=list)
    findings: list[ShownFinding] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, TextTable] = field(default_factory=dict)
    strips: dict[str, list[str]] = field(default_factory=dict)


def mark_blends(figure: go.Figure, counts: Iterable[float]) -> go.Figure:
    """Say how many samples went into each picture of a figure, in order.

    A report without thumbnails keeps only the pictures that are known to blend many.
    """
    for image, count in zip(figure.layout.images, counts, strict=False):
        image.name = BLEND if count >= LEAST_BLENDED else None
    return figure


def mark_revealing(figure: go.Figure) -> go.Figure:
    """Say that a figure may show one sample or person. A report without thumbnails leaves all of it out."""
    return figure.update_layout(meta=REVEALING)


def shareable(figure: go.Figure, thumbnails: bool) -> dict[str, Any]:
    """Turn a figure into JSON. Without `thumbnails`, each picture that may be of one sample goes."""
    drawn = json.loads(figure.to_json(validate=False))
    data, layout = drawn["data"], drawn["layout"]
    if not thumbnails and layout.get("meta") == REVEALING:
        return {"data": [], "layout": {}}
    if not thumbnails:
        data = [trace for trace in data if trace.get("type") != "image"]
        layout["images"] = [image for image in layout.get("images", []) if image.get("name") == BLEND]
    return {"data": data, "layout": layout}


def without_names(section: Section, hide: Callable[[str], str]) -> Section:
    """Pass all of a section's words through `hide`.

    A figure that named someone loses its pictures, as the mean of one person's images shows that person.
    """
    figures = {}
    for caption, figure in section.figures.items():
        layout = {name: part for name, part in figure["layout"].items() if name != "images"}
        bare = {"data": figure["data"], "layout": layout}
        hidden = _with_texts(bare, hide)
        figures[hide(caption)] = figure if hidden == bare else hidden
    return Section(
        title=hide(section.title),
        lines=list(map(hide, section.lines)),
        headline=hide(section.headline),
        notes=list(map(hide, section.notes)),
        findings=[each._replace(summary=hide(each.summary), pictures=[]) for each in section.findings],
        figures=figures,
        tables={
            hide(caption): TextTable(columns, [list(map(hide, row)) for row in rows])
            for caption, (columns, rows) in section.tables.items()
        },
    )


def _with_texts(value: Any, change: Callable[[str], str], is_text: bool = False) -> Any:
    if isinstance(value, dict):
        return {name: _with_texts(part, change, name in TEXTS) for name, part in value.items()}
    if isinstance(value, list):
        return [_with_texts(part, change, is_text) for part in value]
    return change(value) if is_text and isinstance(value, str) else value


def words_of(drawn: Any) -> str:
    """Gather the text of a figure's JSON, without its pictures and arrays."""
    if isinstance(drawn, dict):
        drawn = [value for name, value in drawn.items() if name not in ("source", "bdata")]
    if isinstance(drawn, list):
        return " ".join(map(words_of, drawn))
    return drawn if isinstance(drawn, str) else ""


def report_page(title: str, summary: str, sections: Sequence[Section]) -> str:
    """Lay out a report. All of its text is escaped, and only its own two scripts may run."""
    scripts = [get_plotlyjs(), DRAW]
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    pages = Environment(autoescape=True)
    return pages.from_string(PAGE).render(
        title=title,
        summary=summary,
        sections=sections,
        scripts=[Markup(script) for script in scripts],
        hashes=Markup(" ".join(f"'sha256-{digest}'" for digest in digests)),
    )
