"""From a score to a margin: the level above which each pixel raises an alarm."""

import abc
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbg import imaging
from jaxbg.errors import JaxbgError
from jaxbg.models.base import Model
from jaxbg.parts import Part, Setting, setting, static
from jaxbg.pixels import select


class Lesson(NamedTuple):
    """What a threshold may learn from: one frame, and the model as it was before that frame."""

    score: Array
    learn: Array
    tick: Array
    model: Model
    model_state: Any
    measurement: Any


class Threshold(Part, abc.ABC):
    """Works on whole planes."""

    relative: bool = static(False, "divide the margin by score + level, for scores that are ≥ 0")

    @property
    def warmup(self) -> int:
        """How many updates it needs, after the model's own."""
        return 0

    def init(self, shape: tuple[int, ...]) -> Any:
        return ()

    @abc.abstractmethod
    def current(self, state: Any) -> Array:
        """The level, in the score's units."""

    def margin(self, state: Any, score: Array) -> Array:
        level = self.current(state)
        if self.relative:
            return (score - level) / (jnp.abs(score) + jnp.abs(level) + 1e-6)
        return score - level

    def update(self, state: Any, lesson: Lesson) -> Any:
        return state


class Fixed(Threshold):
    level: Setting = setting(16.0, "scores above this are alarms")

    def current(self, state: Any) -> Array:
        return self.level


class Habit(NamedTuple):
    """The background's mean score at each pixel, over `frames` frames."""

    mean: Array
    frames: Array


class Habitual(Threshold):
    """The level is `base` + `gain` · the background's mean score at that pixel.

    It starts lower, because a young model has learnt whatever was moving at the start.
    """

    base: Setting = setting(3.5, "the level where the background always fits", low=0.1, high=100)
    gain: Setting = setting(0.8, "how far the level follows the mean score", low=0, high=10)
    youth: Setting = setting(0.15, "the first level is divided by 1 + this", low=0, high=10)
    rate: Setting = setting(0.01, "the least weight of a new score", low=0, high=1)

    @property
    def warmup(self) -> int:
        return 2

    def init(self, shape: tuple[int, ...]) -> Habit:
        return Habit(jnp.zeros(shape, jnp.float32), jnp.zeros(shape, jnp.float32))

    def current(self, state: Habit) -> Array:
        youth = self.youth * jnp.maximum(1 - state.frames / _YOUNG_FRAMES, 0)
        return (self.base + self.gain * state.mean) / (1 + youth)

    def update(self, state: Habit, lesson: Lesson) -> Habit:
        # The mean starts as if from a few scores of 0, and no outlier counts for much.
        weight = jnp.maximum(self.rate, 1 / (state.frames + 10))
        mean = state.mean + weight * (jnp.minimum(lesson.score, 1.5 * self.base) - state.mean)
        return select(lesson.learn, Habit(mean, state.frames + 1), state)


_YOUNG_FRAMES = 40


class Tail(NamedTuple):
    """Scores seen so far: their mean, their mean deviation, and how their tail is unusual."""

    mean: Array
    spread: Array
    correction: Array
    seen: Array


class RunningQuantile(Threshold):
    """Tracks the score that the background exceeds with probability `false_alarm`.

        level = mean + spread · (k + correction),    k = e/2 · (log(1 / false_alarm) − 1)

    k is right for an exponential tail, so the level is usable at once and follows `false_alarm`
    without relearning. The correction rises at each alarm and sinks between them, and comes to
    rest where the alarm rate is the one asked for.
    """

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

    def init(self, shape: tuple[int, ...]) -> Any:
        return Tail(*(jnp.zeros(shape, jnp.float32) for _ in Tail._fields))

    def current(self, state: Any) -> Array:
        return jnp.maximum(self._quantile(state), self.floor) + self.offset

    def update(self, state: Any, lesson: Lesson) -> Any:
        return self._observe(state, lesson.score, lesson.learn)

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
        excess = _pooled(jnp.where(learn & settled, (score > quantile) - self.false_alarm, 0), 1)
        gain = jnp.minimum(self.rate / self.false_alarm, 5)
        correction = jnp.clip(tail.correction + gain * excess, -self._exponential_tail(), 100)
        new = Tail(tail.mean + weight * deviation, spread, correction, tail.seen + 1)
        return select(learn, new, tail)


def _pooled(plane: Array, radius: int) -> Array:
    # A single box turns some fine patterns over, and the feedback would then make them grow.
    return imaging.box(imaging.box(plane, radius), radius)


# Scores needed before the spread is trusted to tell an outlier.
_SETTLED = 8


class SampledState(NamedTuple):
    tail: Tail
    miss_level: Array | None


class Sampled(RunningQuantile):
    """Mittal and Paragios's Eq. 4: the quantile of the scores of points drawn from the model.

    With `miss`, the level rises above that for as long as Eq. 5 holds, that is, while less than
    this share of `foreground` would be missed. The false-alarm bound wins a conflict.
    """

    rate: Setting = setting(0.02, "the least weight of a new draw", low=0, high=1)
    miss: Setting = setting(
        None, "αm: the share of foreground that may be missed", low=1e-4, high=0.5
    )
    interval: int = static(24, "frames between draws", low=1, high=10_000)
    seed: int = static(0, "seed of the draws", low=0, high=2**31 - 1)

    def init(self, shape: tuple[int, ...]) -> SampledState:
        miss_level = None if self.miss is None else jnp.zeros(shape, jnp.float32)
        return SampledState(super().init(shape), miss_level)

    def current(self, state: SampledState) -> Array:
        level = super().current(state.tail)
        if state.miss_level is None:
            return level
        return jnp.maximum(level, state.miss_level + self.offset)

    def foreground(self, key: Array, measurement: Any, shape: tuple[int, ...]) -> Any:
        """A measurement of random foreground at every pixel. Override it to supply your own."""
        unit = jax.random.uniform(key, (5, *shape), jnp.float32)
        return {name: block.anywhere(unit) for name, block in measurement.items()}

    def update(self, state: SampledState, lesson: Lesson) -> SampledState:
        if not hasattr(lesson.model, "draw"):
            name = type(lesson.model).__name__
            raise JaxbgError(f"{name} cannot be sampled: use thresholds.RunningQuantile with it")
        # Draws come thick and fast at first, while the density is still taking shape.
        stride = jnp.clip(lesson.tick // _DRAWS_AT_EACH_STRIDE + 1, 1, self.interval)
        due = (lesson.tick % stride == 0) & lesson.learn.any()
        return lax.cond(due, self._draw, lambda state, _: state, state, lax.stop_gradient(lesson))

    def _draw(self, state: SampledState, lesson: Lesson) -> SampledState:
        model, shape = lesson.model, lesson.score.shape
        keys = jax.random.split(jax.random.fold_in(jax.random.key(self.seed), lesson.tick), 3)
        choice = jax.random.randint(keys[0], (), 0, jnp.maximum(lesson.tick, 1), jnp.int32)
        normals = jax.random.normal(keys[1], (_MOST_DIMENSIONS, *shape), jnp.float32)
        score = model.on_image("draw", lesson.model_state, lesson.measurement, choice, normals)
        drawn = lesson.learn & ~jnp.isnan(score)
        tail = self._observe(state.tail, jnp.nan_to_num(lax.stop_gradient(score)), drawn)
        if state.miss_level is None:
            return SampledState(tail, None)
        objects = self.foreground(keys[2], lesson.measurement, shape)
        level = jnp.maximum(state.miss_level, self._quantile(tail))
        missed = model.on_image("score", lesson.model_state, objects) <= level
        shortfall = self.miss - _pooled(missed.astype(jnp.float32), 2)
        level += _MISS_STEP * shortfall / jnp.maximum(self.miss, 0.01)
        return SampledState(tail, jnp.where(lesson.learn, level, state.miss_level))


_DRAWS_AT_EACH_STRIDE = 16
_MOST_DIMENSIONS = 7
# In nats a draw.
_MISS_STEP = 0.5
