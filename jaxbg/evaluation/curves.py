"""ROC and precision-recall curves of any number of scores, in constant memory."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbg.evaluation.labels import classes
from jaxbg.evaluation.tally import Tally

# A score's bin is the top half of its float32 bits: 128 bins an octave, with no range to choose.
_DROPPED_BITS = 16
_BINS = 1 << (32 - _DROPPED_BITS)


class Curves(NamedTuple):
    """What `score >= threshold` gives at each threshold, from the highest down.

    Rates that are 0/0, because one class has no pixels, are NaN.
    """

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @property
    def recall(self) -> np.ndarray:
        return _ratio(self.true_positives, self.true_positives[-1])

    @property
    def false_positive_rate(self) -> np.ndarray:
        return _ratio(self.false_positives, self.false_positives[-1])

    @property
    def precision(self) -> np.ndarray:
        """1 at the first threshold, which nothing passes."""
        passed = self.true_positives + self.false_positives
        return np.nan_to_num(_ratio(self.true_positives, passed), nan=1.0)

    @property
    def f_measure(self) -> np.ndarray:
        hits = self.true_positives
        return _ratio(2 * hits, hits + self.false_positives + hits[-1])

    @property
    def roc_area(self) -> float:
        if not (self.true_positives[-1] and self.false_positives[-1]):
            return np.nan
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve, taken as steps."""
        return float(np.diff(self.recall, prepend=0.0) @ self.precision)

    @property
    def best_f_measure(self) -> float:
        return float(np.fmax.reduce(self.f_measure))

    @property
    def best_threshold(self) -> float:
        """The threshold that gives `best_f_measure`."""
        return float(self.thresholds[np.nan_to_num(self.f_measure).argmax()])

    def recall_at(self, false_positive_rate: float) -> float:
        """The most recall that any threshold gives without exceeding this rate."""
        allowed = self.false_positives <= false_positive_rate * self.false_positives[-1]
        return float(self.recall[allowed][-1])


class ScoreHistogram(NamedTuple):
    """Running histograms of both classes' scores: a 1 MB pytree that `jit` can carry.

    >>> histogram = ScoreHistogram.empty().add(np.array([0.3, 7.0]), np.array([False, True]))
    >>> histogram.curves().roc_area
    1.0
    """

    tally: Tally

    @classmethod
    def empty(cls) -> ScoreHistogram:
        return cls(Tally.zeros(2, _BINS))

    @jax.jit
    def add(self, score: ArrayLike, truth: ArrayLike) -> Self:
        """Count scores of any shape against truth of that shape. NaN is the lowest score."""
        bins = _bin_of(jnp.asarray(score, jnp.float32))
        foreground, background = classes(truth, bins.shape)
        unscored = 2 * _BINS
        slots = jnp.where(foreground, bins, jnp.where(background, _BINS + bins, unscored))
        counts = jnp.zeros(2 * _BINS, jnp.uint32).at[slots.ravel()].add(1, mode="drop")
        return self._replace(tally=self.tally.plus(counts.reshape(2, _BINS)))

    def curves(self) -> Curves:
        counts = self.tally.total()
        used = np.flatnonzero(counts.any(axis=0))[::-1]
        hits, false_alarms = np.pad(counts[:, used].cumsum(axis=1), ((0, 0), (1, 0)))
        return Curves(np.concatenate([[np.inf], _lower_edge(used)]), hits, false_alarms)


def _bin_of(score: Array) -> Array:
    finite = jnp.nan_to_num(score, nan=jnp.finfo(jnp.float32).min)
    bits = lax.bitcast_convert_type(finite, jnp.int32)
    ordered = jnp.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    return (ordered >> _DROPPED_BITS) + _BINS // 2


def _lower_edge(bins: np.ndarray) -> np.ndarray:
    ordered = (bins - _BINS // 2) << _DROPPED_BITS
    return np.sign(ordered) * np.abs(ordered).astype(np.int32).view(np.float32)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)
