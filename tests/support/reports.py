"""A written report, read back."""

import html
import json
import re

from plotly.offline import get_plotlyjs


def read(path):
    """Give a report's text without Plotly's code, and its figures."""
    page = path.read_text(encoding="utf-8")
    assert page.count(get_plotlyjs()) == 1
    page = page.replace(get_plotlyjs(), "")
    return page, figures_in(page)


def section_of(page, key):
    return re.search(rf"<h2>Run {key}[:<].*?</section>", page, re.S)[0]


def figures_in(page):
    return [json.loads(drawn) for drawn in re.findall(r'application/json">(.*?)</script>', page, re.S)]


def rows_in(page):
    """Give the cells of each row of each table, headings too."""
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.S)
    return [list(map(html.unescape, re.findall(r"<t[hd]>(.*?)</t[hd]>", row, re.S))) for row in rows]
