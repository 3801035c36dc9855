"""Putting aliases, such as "[patient 3]", in place of names in text that is going to be shared."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ..splits import is_split

UNKNOWN = "[name]"
NAMES_NOBODY = {
    *(
        "all",
        "and",
        "are",
        "for",
        "from",
        "in",
        "is",
        "it",
        "no",
        "none",
        "not",
        "of",
        "on",
        "or",
        "the",
        "to",
    ),
    *("class", "classes", "data", "dataset", "frames", "image", "images", "label", "labels", "samples"),
}
"""Common names of folders, and common values, that are also words of every report."""

_WORDS = re.compile(
    r"""
    </?(?:br|b|i|sub|extra)> | %\{[^}]*\} | &\#?\w+;   # Plotly's markup is passed over.
    | (?P<word> \d+(?:[.,]\d+)+ | [\u3040-\u9fff] | [^\W_\u3040-\u9fff]+ )  # CJK text has no spaces.
    """,
    re.VERBOSE,
)
_SMALL_NUMBER = r"(?:0|[1-9]\d{0,2})"
_GAP = r"(?:\s|<br>)"
# These also catch what the dataset no longer holds, such as a patient who has been deleted since the run.
_BEFORE_A_NAME = re.compile(
    rf"""
    (?P<before> (?:All|Mostly)\ from\ \S+{_GAP} | {_GAP}are{_GAP}of{_GAP} | on\ both\ sides:\  )
    (?P<name> .+? ) (?= \.{_GAP} | \.?$ )
    """,
    re.VERBOSE,
)
_END_OF_A_PATH = re.compile(r"(?<=…/)[^'\",;:<\n]+")
_ONLY_ALIASES = re.compile(r"(?:\[[^\]]+\]|\W|<br>)+")


class Aliases:
    """Finds names whatever their case and punctuation, also where a figure has wrapped or shortened them.

    A name keeps its alias throughout. Aliases are numbered as they are met, so they say nothing of the names.
    """

    def __init__(self, names: Mapping[str, Iterable[object]]) -> None:
        """Take the names of each kind, such as "patient". A path stands for its folders and its file."""
        self._kinds: dict[str, str] = {}
        folders = set()
        for kind, values in names.items():
            for name in map(str, values):
                folder, slash, file = name.replace("\\", "/").rpartition("/")
                if slash:
                    folders.add(folder)
                    self._learn("file" if kind == "filepath" else kind, file.rpartition(".")[0] or file)
                else:
                    self._learn(kind, name)
        for name in {name for folder in folders for name in folder.split("/")}:
            self._learn("folder", name)
        self._keys = sorted(self._kinds)
        self._given: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        # A small number could be a count, so it is taken for a name only after that of its field.
        fields = "|".join(map(re.escape, names)) or "(?!)"
        self._numbered = re.compile(rf"(?<![\w\[])((?:{fields})(?: is | |=|: )){_SMALL_NUMBER}\b(?![.,]\d)")

    def hide(self, text: str) -> str:
        """Give each name in a text its alias."""
        text = self._with_aliases(unicodedata.normalize("NFC", text))
        text = self._numbered.sub(rf"\1{UNKNOWN}", text)
        text = _BEFORE_A_NAME.sub(lambda match: match["before"] + _unless_aliases(match["name"]), text)
        return _END_OF_A_PATH.sub(lambda match: _unless_aliases(match[0]), text)

    def _learn(self, kind: str, name: str) -> None:
        key = "".join(word[0].casefold() for word in _words(unicodedata.normalize("NFC", name)))
        is_common = key in NAMES_NOBODY or is_split(key) or re.fullmatch(rf"{_SMALL_NUMBER}|[a-z]?", key)
        if not is_common:
            self._kinds.setdefault(key, kind)

    def _with_aliases(self, text: str) -> str:
        words, pieces, copied, index = _words(text), [], 0, 0
        while index < len(words):
            count, alias = self._longest_name(words[index:])
            if count:
                pieces += [text[copied : words[index].start()], alias]
                copied = words[index + count - 1].end()
            index += count or 1
        return "".join([*pieces, text[copied:]])

    def _longest_name(self, words: Sequence[re.Match[str]]) -> tuple[int, str]:
        """Give how many of the first words make a name, and its alias."""
        key, longest = "", (0, "")
        for count, word in enumerate(words, start=1):
            key += word[0].casefold()
            start = bisect_left(self._keys, key)
            begun = [name for name in self._keys[start : start + 2] if name.startswith(key)]
            if not begun:
                break
            if re.match(r"[\W_]?…(?!/)", word.string[word.end() :]):
                return count, self._alias(begun[0]) if len(begun) == 1 else UNKNOWN
            if begun[0] == key:
                longest = (count, key)
        return longest[0], longest[1] and self._alias(longest[1])

    def _alias(self, key: str) -> str:
        if key not in self._given:
            kind = self._kinds[key]
            self._counts[kind] += 1
            self._given[key] = f"[{kind} {self._counts[kind]}]"
        return self._given[key]


def _words(text: str) -> list[re.Match[str]]:
    return [match for match in _WORDS.finditer(text) if match["word"]]


def _unless_aliases(text: str) -> str:
    return text if _ONLY_ALIASES.fullmatch(text) else UNKNOWN
