"""Cutting rows out of text, JSON and XML so that every other byte stays as it is."""

import io
import json
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple
from xml.parsers import expat

from bs4 import UnicodeDammit

from ...core.errors import InputError

_JSON_GAP = re.compile(r"[\s,:]*")
_XML_TAG = re.compile(rb"""<(?:"[^"]*"|'[^']*'|[^>"'])*>""")


class Span(NamedTuple):
    """A stretch of text."""

    start: int
    end: int


Edit = tuple[Span, str]


def decode(data: bytes) -> tuple[str, str]:
    """Give a file's text and its encoding. Windows writes UTF-16 with a mark, or its own code page."""
    if data in ("".encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")):
        return "", "utf-8"  # The library would log that it failed.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def edited(data: bytes, edit: Callable[[str], str]) -> bytes:
    """Change a file's text, and keep its encoding and its byte order mark.

    Raises:
        ValueError: The text cannot be written back as it was read.
    """
    text, encoding = decode(data)
    unchanged = text.encode(encoding)
    if not data.endswith(unchanged):
        raise ValueError(f"It is not valid {encoding}.")
    return data.removesuffix(unchanged) + edit(text).encode(encoding)


def lines_of(text: str) -> list[str]:
    """Divide text into lines, each with its own ending."""
    return list(io.StringIO(text, newline=""))


def without_lines(text: str, numbers: Collection[int]) -> str:
    """Leave out some lines, counted from zero."""
    return "".join(line for number, line in enumerate(lines_of(text)) if number not in numbers)


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Replace some spans. One that lies within another is passed over."""
    parts, done = [], 0
    for (start, end), replacement in sorted(edits):
        if start >= done:
            parts += [text[done:start], replacement]
            done = end
    return "".join([*parts, text[done:]])


def json_members(text: str, start: int = 0) -> dict[Any, Span]:
    """Find the values of the JSON object or array that begins at `start`, by their keys or positions."""
    decoder = json.JSONDecoder(strict=False)
    offset = _after_gap(text, start)
    is_object, offset = text[offset] == "{", _after_gap(text, offset + 1)
    members: dict[Any, Span] = {}
    while text[offset] not in "]}":
        key: Any = len(members)
        if is_object:
            key, end = decoder.raw_decode(text, offset)
            offset = _after_gap(text, end)
        _, end = decoder.raw_decode(text, offset)
        members[key] = Span(offset, end)
        offset = _after_gap(text, end)
    return members


def json_cuts(items: dict[Any, Span], positions: Collection[int]) -> list[Edit]:
    """Give the edits that take some items out of an array, each with one comma."""
    last_kept = max((position for position in items if position not in positions), default=-1)
    cuts = []
    for position in positions:
        start, end = items[position]
        if position < last_kept:
            end = items[position + 1].start
        elif position:
            start = items[position - 1].end
        cuts.append((Span(start, end), ""))
    return cuts


def xml_elements(text: str) -> dict[tuple[int, ...], Span]:
    """Find each element, with the white space before it, by its positions among its ancestors' children."""
    data = text.lstrip().encode()
    parser = expat.ParserCreate("utf-8")
    spans: dict[tuple[int, ...], Span] = {}
    positions, starts = [-1], []
    # The parser counts bytes. It only moves forward, so each is turned into characters once.
    done, characters = 0, len(text) - len(text.lstrip())

    def index_of(byte: int) -> int:
        nonlocal done, characters
        characters += len(data[done:byte].decode())
        done = byte
        return characters

    def tag_end(byte: int) -> int:
        tag = _XML_TAG.match(data, byte)
        return tag.end() if tag else byte

    def start(*_: Any) -> None:
        positions[-1] += 1
        positions.append(-1)
        begin = index_of(parser.CurrentByteIndex)
        while begin and text[begin - 1].isspace():
            begin -= 1
        starts.append((begin, tag_end(parser.CurrentByteIndex)))

    def end(_: str) -> None:
        positions.pop()
        begin, opening_end = starts.pop()
        is_empty = data.endswith(b"/>", 0, opening_end)
        spans[tuple(positions[1:])] = Span(
            begin, index_of(opening_end if is_empty else tag_end(parser.CurrentByteIndex))
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.Parse(data, True)
    return spans


def check_xml_text(text: str) -> str:
    """Refuse the control characters that XML cannot hold, even escaped."""
    if re.search(r"[\0-\x08\x0b\x0c\x0e-\x1f]", text):
        raise InputError(
            f"XML cannot hold the control character in {text!r}. Rename it, or choose another format."
        )
    return text


def attribute_value(text: str) -> bool | int | float | str:
    """Read the value of an attribute that XML gives as text."""
    text = text.strip()
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text):
        return float(text) if "." in text else int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _after_gap(text: str, offset: int) -> int:
    gap = _JSON_GAP.match(text, offset)
    return gap.end() if gap else offset
