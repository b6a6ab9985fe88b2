"""Objects found and false blobs, which show what the pixel measures hide: small things missed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jax.typing import ArrayLike

from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation.labels import OUTSIDE, UNKNOWN, classes
from jaxbg.evaluation.metrics import check_boolean, ratio
from jaxbg.io.events.boxes import part_numbers

MIN_AREA = 12
# The share of an object that must be marked for it to be found.
_FOUND = 0.3
# The shares of the frame from which an object is medium, and large.
_SIZES = (0.003, 0.03)


class ObjectMeasures(NamedTuple):
    """A recall is the share of objects found. It is NaN if there were no objects of that size."""

    object_recall: float
    small_object_recall: float
    medium_object_recall: float
    large_object_recall: float
    false_blobs_per_frame: float
    object_f_measure: float


class ObjectCounts(NamedTuple):
    """Objects and false blobs, summed over frames. `measures()` gives the shares found."""

    small_objects: int = 0
    medium_objects: int = 0
    large_objects: int = 0
    small_objects_found: int = 0
    medium_objects_found: int = 0
    large_objects_found: int = 0
    false_blobs: int = 0
    scored_frames: int = 0

    @property
    def objects(self) -> int:
        """The objects of all sizes."""
        return self.small_objects + self.medium_objects + self.large_objects

    @property
    def found(self) -> int:
        """The objects of all sizes that were found."""
        return self.small_objects_found + self.medium_objects_found + self.large_objects_found

    def measures(self) -> ObjectMeasures:
        return ObjectMeasures(
            object_recall=ratio(self.found, self.objects),
            small_object_recall=ratio(self.small_objects_found, self.small_objects),
            medium_object_recall=ratio(self.medium_objects_found, self.medium_objects),
            large_object_recall=ratio(self.large_objects_found, self.large_objects),
            false_blobs_per_frame=ratio(self.false_blobs, self.scored_frames),
            object_f_measure=ratio(2 * self.found, self.found + self.objects + self.false_blobs),
        )


def count_objects(
    masks: Iterable[ArrayLike], truths: Iterable[ArrayLike], min_area: float = MIN_AREA
) -> ObjectCounts:
    """Count objects and false blobs a frame at a time. It uses NumPy, so it is not for `jit`.

    An object is an 8-connected part of the truth's foreground, and is found if 30% of it is
    marked. A false blob is such a part of the mask that overlaps no foreground or unknown pixel.

    Args:
        masks: boolean (H, W) masks.
        truths: booleans or CDnet's labels, one for each mask.
        min_area: parts with fewer pixels are neither objects nor false blobs.

    Returns:
        The `ObjectCounts` over all frames in which something is scored.
    """
    pairs = zip(masks, truths, strict=True)
    return pooled(_in_frame(np.asarray(mask), np.asarray(truth), min_area) for mask, truth in pairs)


def pooled(many: Iterable[Sequence[int]]) -> ObjectCounts:
    return ObjectCounts(*(int(sum(column)) for column in zip(*many, strict=True)))


def _in_frame(mask: np.ndarray, truth: np.ndarray, min_area: float) -> Sequence[int]:
    check_boolean(mask)
    if mask.ndim != 2:
        raise JaxbgError(f"Objects are counted in masks of shape (H, W), not {mask.shape}")
    foreground, background = classes(truth, mask.shape)
    if not (background.any() or foreground.any()):
        return ObjectCounts()

    areas, marked = _overlaps(foreground, mask, min_area)
    sizes = np.digitize(areas, np.multiply(_SIZES, mask.size))
    objects = np.bincount(sizes, minlength=3)
    found = np.bincount(sizes[marked >= _FOUND * areas], minlength=3)

    false_blobs = 0
    # A good mask seldom has enough false pixels for a blob, and then it need not be labelled.
    if np.count_nonzero(mask & background) >= min_area:
        _, excused = _overlaps(mask & (truth != OUTSIDE), foreground | (truth == UNKNOWN), min_area)
        false_blobs = int(np.count_nonzero(excused == 0))
    return *objects, *found, false_blobs, 1


def _overlaps(
    plane: np.ndarray, other: np.ndarray, min_area: float
) -> tuple[np.ndarray, np.ndarray]:
    """The area of each large enough part of `plane`, and how much of it is set in `other`."""
    numbers = part_numbers(plane)
    areas = np.bincount(numbers)
    shared = np.bincount(numbers[other[plane]], minlength=areas.size)
    return areas[areas >= min_area], shared[areas >= min_area]
