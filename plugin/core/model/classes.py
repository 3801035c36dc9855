"""Matching a dataset's labels to a model's outputs."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..errors import InputError
from ..words import first_few

EXAMPLES = 5
SYNSET = re.compile(r"n\d{8}(?!\d)")


@dataclass(frozen=True)
class Classes:
    """What a model's outputs stand for.

    Attributes:
        names: Of each output, in order. Commas part synonyms, as in "tench, Tinca tinca".
        synsets: The WordNet id of each output, for a model trained on ImageNet.
        guessed: Whether the order is an assumption, as neither the model nor the user gave it.
    """

    names: Sequence[str]
    synsets: Sequence[str] = ()
    guessed: bool = False

    def outputs_of(self, label: str) -> list[int]:
        """List the outputs that a label may mean. There can be two: ImageNet has two kinds of "crane"."""
        synset = SYNSET.match(label)
        spellings = [label, _plain(label), *([synset[0]] if synset else [])]
        found = (index[spelling] for spelling in spellings for index in self._indexes if spelling in index)
        return next(found, [])

    def match(self, counts: Mapping[str, int]) -> dict[str, list[int]]:
        """Give the outputs of each label that has any. Refuse labels of which most items have none."""
        outputs = {label: found for label in counts if (found := self.outputs_of(label))}
        unknown = [label for label in counts if label not in outputs]
        missed, total = sum(counts[label] for label in unknown), sum(counts.values())
        if 2 * missed > total:
            known = [name.partition(",")[0] for name in self.names]
            raise InputError(
                f"{missed:,} of {total:,} labels are not among the model's classes: they include "
                f"{_quoted(unknown)}, and the model has {_quoted(known)}. Choose a model trained on "
                "these classes, name its outputs with classes=[...], or rename the labels with map_labels()."
            )
        return outputs

    def title_of(self, label: str) -> str:
        """Name a known label for people to read: a synset id by its first synonym, and any other as it is."""
        return self.names[self.outputs_of(label)[0]].partition(",")[0] if SYNSET.match(label) else label

    @cached_property
    def _indexes(self) -> list[dict[str, list[int]]]:
        """Look-ups from a spelling to its outputs, the most exact first."""
        exact, first, loose = (defaultdict[str, list[int]](list) for _ in range(3))
        for output, name in enumerate(self.names):
            synonyms = [part.strip() for part in name.split(",")]
            for spelling in {name, synonyms[0], *self.synsets[output : output + 1]}:
                exact[spelling].append(output)
            for spelling in {_plain(name), _plain(synonyms[0])}:
                first[spelling].append(output)
            for spelling in set(map(_plain, synonyms)):
                loose[spelling].append(output)
        return [exact, first, loose]


def _plain(name: str) -> str:
    return " ".join(re.sub(r"[_-]", " ", name).casefold().split())


def _quoted(names: Sequence[str]) -> str:
    return first_few([f"'{name}'" for name in names], EXAMPLES)
