"""The connected parts of a mask, as boxes or as a number for each pixel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from jaxbg.io.images import Size, size_of


class Box(NamedTuple):
    """An object's bounds, from its top left corner, and the number of pixels that it covers."""

    x: int
    y: int
    width: int
    height: int
    area: int

    @property
    def centre(self) -> complex:
        """As x + iy."""
        return complex(self.x + self.width / 2, self.y + self.height / 2)

    @property
    def edges(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        return self.x, self.y, self.x + self.width, self.y + self.height

    def overlaps(self, other: Box) -> bool:
        return (
            -other.width < other.x - self.x < self.width
            and -other.height < other.y - self.y < self.height
        )

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns, to index a picture with."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def within(self, size: Size, other: Size) -> tuple[slice, slice]:
        """The `slices` that cover it when a frame of `size` is resized to `other`."""
        (width, height), (columns, rows) = size, other
        return (
            slice(self.y * rows // height, -(-(self.y + self.height) * rows // height)),
            slice(self.x * columns // width, -(-(self.x + self.width) * columns // width)),
        )


def around(boxes: Sequence[Box]) -> Box:
    """The box around several."""
    left, top = min(box.x for box in boxes), min(box.y for box in boxes)
    right, bottom = max(b.x + b.width for b in boxes), max(b.y + b.height for b in boxes)
    return Box(left, top, right - left, bottom - top, sum(box.area for box in boxes))


def find_boxes(mask: np.ndarray, min_area: float = 0, size: Size | None = None) -> list[Box]:
    """Find the 8-connected objects in a mask.

    It joins runs of pixels rather than pixels, which on HD masks is several times faster than
    `scipy.ndimage.label` and `find_objects`.

    Args:
        mask: an (H, W) array of flags.
        min_area: smaller objects are left out.
        size: the width and height of the frame whose pixels the result counts in. By default, the
            mask's.

    Returns:
        A `Box` for each object.
    """
    width, height = size_of(mask)
    starts, ends, stride = _runs(mask)
    if not starts.size:
        return []
    count, labels = _join_runs(starts, ends, stride)

    rows, columns = np.divmod(starts, stride)
    left, top = np.full(count, width), np.full(count, height)
    right, bottom = np.zeros(count, int), np.zeros(count, int)
    np.minimum.at(left, labels, columns)
    np.minimum.at(top, labels, rows)
    np.maximum.at(right, labels, columns + ends - starts)
    np.maximum.at(bottom, labels, rows + 1)

    source_width, source_height = size or (width, height)
    left, right = left * source_width // width, -(-right * source_width // width)
    top, bottom = top * source_height // height, -(-bottom * source_height // height)
    area = np.bincount(labels, ends - starts) * source_width * source_height / mask.size
    table = np.column_stack([left, top, right - left, bottom - top, area.round().astype(int)])
    return [Box(*row) for row in table[area >= min_area].tolist()]


def part_numbers(mask: np.ndarray) -> np.ndarray:
    """The 8-connected part of each set pixel, from 0, in the order of `picture[mask]`."""
    starts, ends, stride = _runs(mask)
    if not starts.size:
        return np.zeros(0, int)
    return np.repeat(_join_runs(starts, ends, stride)[1].astype(int), ends - starts)


def _runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Where runs of set pixels start and end, with the rows laid in a line, and a row's stride."""
    width, height = size_of(mask)
    stride = width + 1  # A blank column parts the rows.
    line = np.zeros(height * stride + 1, bool)
    line[1:].reshape(height, stride)[:, :width] = mask
    starts, ends = np.flatnonzero(line[1:] != line[:-1]).reshape(-1, 2).T
    return starts, ends, stride


def _join_runs(starts: np.ndarray, ends: np.ndarray, stride: int) -> tuple[int, np.ndarray]:
    """Label the runs so that those which touch, in neighbouring rows, are alike."""
    first_above = np.searchsorted(ends, starts - stride)
    touching = np.searchsorted(starts, ends - stride, side="right") - first_above
    bounds = np.concatenate([[0], touching.cumsum()], dtype=np.int32)
    above = np.arange(bounds[-1]) + np.repeat(first_above - bounds[:-1], touching)
    links = csr_array((np.ones(above.size), np.int32(above), bounds), shape=(starts.size,) * 2)
    return connected_components(links, directed=False)
