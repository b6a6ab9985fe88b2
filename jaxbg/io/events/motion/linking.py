"""Which box is which object: an assignment of least cost, in time linear in the boxes."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
lazy from scipy.spatial import KDTree

# Each object is offered only this many of the nearest boxes, which keeps the problem sparse.
_OFFERS = 6
# A box may lie this many of its own lengths from where it was expected.
_REACH = 1.5
# A leap may change an object's area by at most this factor, and so may the frame's edge.
_LEAP_GROWTH = 5.0


def link(expected: np.ndarray, boxes: np.ndarray, may_leap: np.ndarray) -> dict[int, int]:
    """The object of each box that has one, by their indices.

    Rows hold a centre's x and y, a width and a height. An object whose speed is not yet known
    `may_leap` any distance, to a box of like size that no other object wants.
    """
    if not (len(expected) and len(boxes)):
        return {}
    owners = _assign(*_near(expected, boxes))
    may_leap = may_leap.copy()
    may_leap[list(owners.values())] = False
    leapers = np.flatnonzero(may_leap)
    free = np.array([index for index in range(len(boxes)) if index not in owners])
    if len(leapers) and len(free):
        leaps = _assign(*_alike(expected[leapers], boxes[free]))
        owners |= {int(free[box]): int(leapers[owner]) for box, owner in leaps.items()}
    return owners


Offers = tuple[np.ndarray, np.ndarray]
"""For each object, some boxes and the cost of each. A cost of 1 or more is refused."""


def _near(expected: np.ndarray, boxes: np.ndarray) -> Offers:
    nearest, distance, growth = _nearest(expected, boxes)
    length = np.maximum(expected[:, None, 2:].max(2), boxes[nearest, 2:].max(2))
    return nearest, 1 - (1 - distance / (_REACH * length)).clip(0) * np.exp(-growth / 2)


def _alike(expected: np.ndarray, boxes: np.ndarray) -> Offers:
    nearest, distance, growth = _nearest(expected, boxes)
    cost = growth / np.log(_LEAP_GROWTH)
    return nearest, cost + (1 - cost).clip(0) * distance / (2 * distance.max() + 1)


def _nearest(expected: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each object's nearest boxes, their distance, and the log of the change in area."""
    if len(boxes) <= _OFFERS:
        nearest = np.tile(np.arange(len(boxes)), (len(expected), 1))
    else:
        nearest = KDTree(boxes[:, :2]).query(expected[:, :2], _OFFERS)[1]
    own, offered = expected[:, None], boxes[nearest]
    # Named apart, because mypy takes minutes over NumPy's overloads when these are nested.
    offset: np.ndarray = offered[..., :2] - own[..., :2]
    ratio: np.ndarray = offered[..., 2:] / own[..., 2:]
    growth: np.ndarray = np.log(ratio)
    return nearest, np.linalg.norm(offset, axis=2), abs(growth).sum(2)


def _assign(nearest: np.ndarray, cost: np.ndarray) -> dict[int, int]:
    objects, offers = np.nonzero(cost < 1)
    boxes = nearest[objects, offers]
    owners = dict(zip(boxes.tolist(), objects.tolist(), strict=True))
    if len(set(owners.values())) == len(boxes):  # Nothing is contested.
        return owners
    # Each object also has a box of its own that stands for none. SciPy takes 0 for no edge.
    count, first_none = len(nearest), boxes.max() + 1
    weights = 1 + np.column_stack([cost, np.ones(count)])
    columns = np.column_stack([nearest, first_none + np.arange(count)]).astype(np.int32)
    is_edge = np.column_stack([cost < 1, np.ones(count, bool)])
    bounds = np.concatenate([[0], is_edge.sum(1).cumsum()], dtype=np.int32)
    graph = csr_array((weights[is_edge], columns[is_edge], bounds), (count, first_none + count))
    pairs = np.transpose(min_weight_full_bipartite_matching(graph)).tolist()
    return {box: owner for owner, box in pairs if box < first_none}
