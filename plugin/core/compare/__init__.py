"""How two sets of images differ (Alsallakh et al., sections 2.4 and 3).

Whatever can be compared becomes an `Aspect`: a few numbers for each image or object. One effect size and one
permutation test then serve them all, on plain arrays.
"""

from .appearance import Appearance, read_appearance
from .aspects import Aspect
from .gaps import Gap
from .labels import class_aspects, shape_aspects, without_defining_classes
from .likeness import likeness
from .merging import Difference
from .ranking import find_differences
from .resampling import LEVEL, Resampling
from .wording import describe

__all__ = [
    "LEVEL",
    "Appearance",
    "Aspect",
    "Difference",
    "Gap",
    "Resampling",
    "class_aspects",
    "describe",
    "find_differences",
    "likeness",
    "read_appearance",
    "shape_aspects",
    "without_defining_classes",
]
