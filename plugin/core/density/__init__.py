"""Where objects lie in the frame (Alsallakh et al., section 2.2).

Every kind of label becomes rectangles: a box is one, and a mask is one for each run of pixels in a row. One
routine then paints them all exactly, and one index finds them again.
"""

from .atlas import Atlas, Shape

__all__ = ["Atlas", "Shape"]
