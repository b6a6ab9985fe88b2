"""CDnet's seven measures, from counts that can be gathered under `jit`."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation.labels import classes
from jaxbg.evaluation.tally import Tally


class Measures(NamedTuple):
    """A measure that is 0/0, such as recall on a clip with no foreground, is NaN."""

    recall: float
    specificity: float
    false_positive_rate: float
    false_negative_rate: float
    percent_wrong: float
    precision: float
    f_measure: float


class Counts(NamedTuple):
    """Pixels by their truth and their mask. `measures()` gives CDnet's seven measures."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    def measures(self) -> Measures:
        hits, false_alarms, misses, rejections = self
        found_nothing = misses > 0 and hits + false_alarms == 0
        return Measures(
            recall=ratio(hits, hits + misses),
            specificity=ratio(rejections, rejections + false_alarms),
            false_positive_rate=ratio(false_alarms, rejections + false_alarms),
            false_negative_rate=ratio(misses, hits + misses),
            percent_wrong=100 * ratio(false_alarms + misses, sum(self)),
            # Left undefined, a clip where nothing is found would raise the mean precision.
            precision=0.0 if found_nothing else ratio(hits, hits + false_alarms),
            f_measure=ratio(2 * hits, 2 * hits + false_alarms + misses),
        )


class Confusion(NamedTuple):
    """Running counts of hits and errors: a pytree that `jit` and `lax.scan` can carry.

    >>> confusion = Confusion.empty().add(np.array([True, True]), np.array([255, 0]))
    >>> confusion.counts().measures().precision
    0.5
    """

    tally: Tally

    @classmethod
    def empty(cls) -> Confusion:
        return cls(Tally.zeros(len(Counts._fields)))

    @jax.jit
    def add(self, mask: ArrayLike, truth: ArrayLike) -> Self:
        """Count a boolean mask, or a stack of them, against truth of the same shape."""
        return self._replace(tally=self.tally.plus(jnp.stack(_cases(mask, truth))))

    def counts(self) -> Counts:
        return Counts(*self.tally.total().tolist())


def count(masks: Iterable[ArrayLike], truths: Iterable[ArrayLike]) -> Counts:
    """Count hits and errors a frame at a time. It uses NumPy, so it is not for `jit`.

    Args:
        masks: boolean masks.
        truths: booleans or CDnet's labels, one for each mask.

    Returns:
        The `Counts` over all of them.
    """
    return total(_cases(*map(np.asarray, pair)) for pair in zip(masks, truths, strict=True))


def total(many: Iterable[Sequence[int]]) -> Counts:
    counts = np.zeros(len(Counts._fields), np.int64)
    for each in many:
        counts += each
    return Counts(*counts.tolist())


def _cases(mask: Any, truth: Any) -> list[Any]:
    """The four counts, by the library that `mask` belongs to."""
    check_boolean(mask)
    foreground, background = classes(truth, mask.shape)
    pixels_in = mask.__array_namespace__().count_nonzero
    hits, false_alarms = pixels_in(mask & foreground), pixels_in(mask & background)
    return [hits, false_alarms, pixels_in(foreground) - hits, pixels_in(background) - false_alarms]


def check_boolean(mask: Any) -> None:
    if mask.dtype != bool:
        raise JaxbgError(f"A mask must be boolean, not {mask.dtype}: try `mask == 255`")


def ratio(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
