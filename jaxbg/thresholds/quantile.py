"""A level that the background exceeds at a chosen rate."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Setting, setting
from jaxbg._base.per_pixel import select
from jaxbg.thresholds.base import ScoredFrame, Threshold


@exportable
class Tail(NamedTuple):
    """Scores seen so far: their mean, their mean deviation, and how their tail is unusual."""

    mean: Array
    spread: Array
    correction: Array
    seen: Array


class Quantile[StateT = Any](Threshold[StateT]):
    """What the thresholds share that track a quantile of some scores."""

    false_alarm: Setting = setting(
        1e-2, "αf: the rate of alarms before clean-up", low=1e-9, high=0.3
    )
    offset: Setting = setting(0.0, "added to the level")
    outlier: Setting = setting(1e9, "the most that one score counts as above the mean", low=0.01)
    floor: Setting = setting(-1e3, "the level never goes below this")
    rate: Setting = setting(0.01, "the least weight of a new score", low=0, high=1)

    @property
    def warmup(self) -> int:
        return 4

    def _empty(self, shape: tuple[int, ...]) -> Tail:
        return Tail(*(jnp.zeros(shape, jnp.float32) for _ in Tail._fields))

    def _level(self, tail: Tail) -> Array:
        return jnp.maximum(self._quantile(tail), self.floor) + self.offset

    def _exponential_tail(self) -> Array:
        return math.e / 2 * (-jnp.log(self.false_alarm) - 1)

    def _quantile(self, tail: Tail) -> Array:
        # The constant keeps rounding from raising alarms on a perfectly still picture.
        spread = tail.spread + 1e-3
        return tail.mean + spread * jnp.maximum(self._exponential_tail() + tail.correction, 0.1)

    def _observe(self, tail: Tail, score: Array, learn: Array) -> Tail:
        quantile, is_first = self._quantile(tail), tail.seen == 0
        settled = tail.seen >= _SETTLED
        # Twice 1/n forgets the first scores, which came from a model that knew little.
        weight = jnp.maximum(2 / (tail.seen + 2), self.rate)
        deviation = score - tail.mean
        deviation = jnp.where(
            settled, jnp.minimum(deviation, 2 * (quantile - tail.mean)), deviation
        )
        deviation = jnp.where(is_first, deviation, jnp.minimum(deviation, self.outlier))
        size = jnp.minimum(jnp.abs(deviation), self.outlier)
        spread = jnp.where(is_first, 0, tail.spread + weight * (size - tail.spread))
        # Neighbours pool their alarms, which are too rare to be counted at one pixel.
        excess = pooled(
            jnp.where(learn & settled, jnp.float32(score > quantile) - self.false_alarm, 0), 1
        )
        gain = jnp.minimum(self.rate / self.false_alarm, 5)
        correction = jnp.clip(tail.correction + gain * excess, -self._exponential_tail(), 100)
        new = Tail(tail.mean + weight * deviation, spread, correction, tail.seen + 1)
        return select(learn, new, tail)


class RunningQuantile(Quantile[Tail]):
    """Tracks the score that the background exceeds with probability `false_alarm`.

        level = mean + spread · (k + correction),    k = e/2 · (log(1 / false_alarm) − 1)

    k is right for an exponential tail, so the level is usable at once and follows `false_alarm`
    without relearning. The correction rises at each alarm and sinks between them, and comes to
    rest where the alarm rate is the one asked for.
    """

    def init(self, shape: tuple[int, ...]) -> Tail:
        return self._empty(shape)

    def current(self, state: Tail) -> Array:
        return self._level(state)

    def update(self, state: Tail, scored: ScoredFrame) -> Tail:
        return self._observe(state, scored.score, scored.learn)


def pooled(plane: Array, radius: int) -> Array:
    # A single box turns some fine patterns over, and the feedback would then make them grow.
    return filters.box(filters.box(plane, radius), radius)


# Scores needed before the spread is trusted to tell an outlier.
_SETTLED = 8
