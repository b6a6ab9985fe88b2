"""What a series of boxes says about motion."""

import itertools
import math
import statistics
from collections.abc import Sequence

from jaxbg.io.events.boxes import Box
from jaxbg.io.events.motion.tracks import Sighting

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom."""

# A box has changed once an edge has moved by this share of its shorter side, or by a few pixels.
_CHANGE = 0.1


def typical(boxes: Sequence[Box]) -> Edges:
    """The median edges, which a speck that touches the object for a moment does not move."""
    left, top, right, bottom = map(statistics.median, zip(*(b.edges for b in boxes), strict=True))
    return left, top, right, bottom


def differ(first: Edges, second: Edges, jitter: float) -> bool:
    side = min(second[2] - second[0], second[3] - second[1])
    return math.dist(first, second) >= max(_CHANGE * side, jitter)


def is_gradual(path: Sequence[Edges], jitter: float) -> bool:
    """Whether a box has shifted, grown or shrunk, and each step took it part of the way.

    Digits and lamps change in jumps, and what sways turns back.
    """
    if not differ(path[0], path[-1], jitter):
        return False
    whole = [end - start for start, end in zip(path[0], path[-1], strict=True)]
    length, walked = math.hypot(*whole), 0.0
    for before, after in itertools.pairwise(path):
        share = sum(w * (a - b) for w, a, b in zip(whole, after, before, strict=True)) / length**2
        if not 0.05 < share < 0.55:
            return False
        walked += math.dist(before, after)
    return walked < 1.4 * length


def lengths_travelled(path: Sequence[Sighting], longest: float = math.inf) -> float:
    """How far an object went at a steady pace and size, or 0 if not even its own length.

    A length counts for at most `longest` pixels, since a large object has no room to go far.
    """
    boxes, is_long = [sighting.box for sighting in path], len(path) > 4
    widths, heights, areas = (sorted(sizes) for sizes in [*zip(*boxes, strict=True)][2:])
    width, height = widths[len(path) // 2], heights[len(path) // 2]

    def is_even(sizes: Sequence[int], factor: float) -> bool:
        return sizes[-1 - is_long] <= factor * sizes[1]

    # An object that comes or goes is cut short, and then only one of its ends keeps its pace.
    ends = [[box.centre for box in boxes]] if is_even(areas, 3 if is_long else 2) else []
    for side in (-0.5, 0.5) if len(path) > 3 else ():
        if is_even(heights, 1.5):
            ends.append([box.centre + side * box.width for box in boxes])
        if is_even(widths, 1.5):
            ends.append([box.centre + side * box.height * 1j for box in boxes])
    for places in ends:
        whole = places[-1] - places[0]
        lengths = math.hypot(whole.real / min(width, longest), whole.imag / min(height, longest))
        # A faint object is marked in patches, so it seems to wander within its own box.
        leeway = max(abs(whole) / 8, min(max(width, height) / 2, abs(whole) / 5) * is_long)
        pace = whole / (path[-1].at.clock - path[0].at.clock)
        if lengths >= 1 and all(
            abs(place - places[0] - pace * (each.at.clock - path[0].at.clock)) <= leeway
            for place, each in zip(places, path, strict=True)
        ):
            return lengths
    return 0


def arrival(path: Sequence[Sighting], jitter: float) -> float:
    """The time at which an object first stood still, or else was last seen."""
    for before, after in itertools.pairwise(path):
        if not differ(before.box.edges, after.box.edges, jitter):
            return before.at.clock
    return path[-1].at.clock
