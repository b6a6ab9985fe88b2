"""Elgammal, Harwood and Davis's kernel estimate over colour."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Setting, setting, static
from jaxbg._base.per_pixel import select
from jaxbg.models import channels
from jaxbg.models.algebra import Vector, minus, squared_length, total
from jaxbg.models.capabilities import FitsInBatch
from jaxbg.models.colour_window import ColourWindow, colour_of
from jaxbg.models.mixture import FAR
from jaxbg.models.moments import next_gain
from jaxbg.models.packing import Samples
from jaxbg.models.sequence import learn_in_order

# The median of |a − b| for two draws from a unit Gaussian, as the paper rounds it.
_MEDIAN_GAP = 0.68 * math.sqrt(2)
# The score saturates this many nats above that of a perfect match.
SATURATES_AT = 40.0


@exportable
class Gaps(NamedTuple):
    """The last colour learnt, and the median gap between `seen` consecutive ones."""

    last: Vector
    median: Vector
    seen: Array


class Elgammal(ColourWindow, FitsInBatch):
    """The score is −log f(m), f(m) = 1/n Σᵢ Πⱼ N(mⱼ − xᵢⱼ; σⱼ² + noise²), σ = median / (0.68 √2).

    This is Elgammal, Harwood and Davis's estimate (ECCV 2000).
    The median is that of the absolute differences between consecutive measurements: `fit` finds
    it exactly and `update` tracks it. On a whole image, a pixel gets the best of its scores under
    the models within `reach`, which suppresses what has only moved a little.
    """

    rate: Setting = setting(0.02, "the least step of the running median", low=0, high=0.5)
    displacement: Setting = setting(1.0, "added to a neighbour's score, nats", low=0)
    reach: int = static(1, "radius of the neighbours that are consulted, px", low=0, high=8)
    like_rgb: bool = channels.like_rgb()

    @property
    def uses_neighbours(self) -> bool:
        return self.reach > 0

    def init(self, measurement: Vector) -> Samples:
        zero = jnp.zeros((), jnp.float32)
        gaps = Gaps(tuple(measurement), (zero,) * len(measurement), zero)
        return super().init(measurement)._replace(extra=gaps)

    def score(self, state: Samples, measurement: Vector) -> Array:
        weight = channels.channel_weight(self.like_rgb, measurement)
        scales = [
            lax.rsqrt(2 * ((median / _MEDIAN_GAP) ** 2 + self.noise**2))
            for median in state.extra.median
        ]

        def kernel(sample: dict[str, Any]) -> Array:
            offset = minus(measurement, colour_of(sample))
            exponent = squared_length(a * b for a, b in zip(offset, scales, strict=True))
            return jnp.exp(-jnp.minimum(weight * exponent, 80))

        mean = self.average(state, measurement, kernel)
        log_height = total(jnp.log(scale / math.sqrt(math.pi)) for scale in scales)
        return -weight * log_height - jnp.log(mean + math.exp(-SATURATES_AT))

    def update(self, state: Samples, measurement: Vector, learn: Array, tick: Array) -> Samples:
        last, medians, seen = state.extra
        step = next_gain(seen / 2, self.rate, seen > 0)
        # Equal steps up and down come to rest where half of the gaps are larger.
        medians = tuple(
            median + jnp.clip(jnp.abs(gap) - median, -step * (median + 1), step * (median + 1))
            for median, gap in zip(medians, minus(measurement, last), strict=True)
        )
        gaps = select(learn, Gaps(tuple(measurement), medians, seen + 1), state.extra)
        return super().update(state, measurement, learn, tick)._replace(extra=gaps)

    def fit(self, measurements: Vector) -> Samples:
        state = learn_in_order(self, measurements)
        if len(measurements[0]) < 2:
            return state
        medians = tuple(jnp.median(jnp.abs(jnp.diff(levels))) for levels in measurements)
        return state._replace(extra=state.extra._replace(median=medians))

    def score_image(self, state: Samples, measurement: Vector) -> Array:
        at_each_pixel, reach = self.over_image(self.score), self.reach
        if not reach:
            return at_each_pixel(state, measurement)
        shape = measurement[0].shape
        padded = [jnp.pad(plane, reach, mode="edge") for plane in measurement]

        # The measurements are moved, and not the window, which is far larger.
        def consult(best: Array, offset: Array) -> tuple[Array, None]:
            moved = tuple(lax.dynamic_slice(plane, reach + offset, shape) for plane in padded)
            score = jnp.pad(at_each_pixel(state, moved), reach, constant_values=FAR)
            score = lax.dynamic_slice(score, reach - offset, shape)
            return jnp.minimum(best, score + jnp.where(offset.any(), self.displacement, 0)), None

        square = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        disc = square[(square**2).sum(1) <= reach**2].astype(np.int32)
        return lax.scan(consult, jnp.full(shape, FAR, jnp.float32), jnp.asarray(disc))[0]
