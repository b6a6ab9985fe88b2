"""A hybrid kernel density that forgives shadows, changes of light and swaying edges."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbg._base import filters, xla
from jaxbg._base.parts import Setting, setting
from jaxbg._base.per_pixel import over_pixels
from jaxbg.features.appearance import Descriptor
from jaxbg.models import noise
from jaxbg.models.algebra import Vector, lesser, total
from jaxbg.models.base import ImageModel
from jaxbg.models.capabilities import LearnsBackground
from jaxbg.models.packing import PackedWindow, Samples, unpack
from jaxbg.models.window import is_filled

type Measurement = dict[str, Any]
_MEDIAN_STEPS = 12


class _Scales(NamedTuple):
    """u, a, b and g of the equations."""

    least: Array
    level: Array
    colour: Array
    growth: Array


class Tolerant(PackedWindow[Measurement], ImageModel[Samples, Measurement], LearnsBackground):
    """The score is −log of the mean of (1 + d)⁻⁴ over a window of `Descriptor`s, where

        d = a min(`level` ΔL² / v, `light` + g k ΔL²) + b (`tint` / v + `steady_tint`) ‖Δc‖²
            + ‖Δ∇L‖² / v
        v = u + (`noise` / Y)² + `sway`² ‖∇L(sample)‖² + `own_sway`² ‖∇L(query)‖²

    As in Eq. 3, v holds the uncertainty of both measurements. The second term of the minimum
    explains ΔL as a change of light, with k = `darker` or `lighter`. The heavy tail keeps scores
    ordered far from the samples.

    The rest is measured from the footage. With n the `Noise` around the pixel, and C and C' the
    frame's two `contrasts` to the power of `adaptation`:

        u = (`floor` C)² + (`edge_noise` n.edges)²
        a = (C / C') u / (u + (`level_noise` n.level)²)
        b = u / (u + (`colour_noise` n.colour)²)
        g = C' ** −1.5

    So faint objects count in a faint, clean picture, and noise counts for little anywhere.
    """

    noise: Setting = setting(1.8, "the sensor's least noise, levels", low=0, high=255)
    floor: Setting = setting(0.06, "the least relative uncertainty", low=0.005, high=1)
    sway: Setting = setting(0.06, "how far the samples' edges shift by chance, px", low=0, high=10)
    own_sway: Setting = setting(0.06, "the same for the frame's edges, px", low=0, high=10)
    level: Setting = setting(0.75, "weight of brightness, beside the gradient's 1", low=0, high=10)
    tint: Setting = setting(0.125, "weight of colour, beside the gradient's 1", low=0, high=10)
    steady_tint: Setting = setting(
        11.0, "weight of colour whatever the uncertainty", low=0, high=1e3
    )
    light: Setting = setting(0.04, "the cost of any change of light", low=0, high=100)
    darker: Setting = setting(5.8, "how that cost grows with a shadow's depth", low=0, high=1e3)
    lighter: Setting = setting(20.0, "how that cost grows with brightening", low=0, high=1e3)
    adaptation: Setting = setting(1.0, "how far scales follow the frame's contrast", low=0, high=2)
    edge_noise: Setting = setting(2.3, "weight of the gradient's measured noise", low=0, high=100)
    level_noise: Setting = setting(2.0, "the same for brightness", low=0, high=100)
    colour_noise: Setting = setting(1.1, "the same for colour", low=0, high=100)
    rate: Setting = setting(0.04, "the least weight of a new frame in the noise", low=0, high=1)

    def blocks(self, measurement: Measurement) -> dict[str, Descriptor]:
        return {"descriptor": measurement["descriptor"]}

    def init(self, measurement: Measurement) -> Samples:
        guess = jnp.full_like(noise.probes(measurement["descriptor"].level), noise.FIRST_GUESS)
        window = over_pixels(PackedWindow.init)(self, measurement)
        return window._replace(extra=noise.Noise(guess, guess, guess))

    def score(self, state: Samples, measurement: Measurement) -> Array:
        query: Descriptor = measurement["descriptor"]
        own, near = filters.shrink_maps(self, noise.SIDE), noise.around(state.extra)
        contrast, in_colour = (each**own.adaptation for each in noise.contrasts(query))
        least = (own.floor * contrast) ** 2 + (own.edge_noise * near.edges) ** 2
        of_blocks = _Scales(
            least,
            level=contrast / in_colour * least / (least + (own.level_noise * near.level) ** 2),
            colour=least / (least + (own.colour_noise * near.colour) ** 2),
            growth=in_colour**-1.5,
        )
        scales = jax.tree.map(
            lambda each: filters.repeat(each, noise.SIDE, query.level.shape) if each.ndim else each,
            of_blocks,
        )
        return over_pixels(Tolerant._score)(self, _window(state), measurement, scales)

    def _score(self, state: Samples, measurement: Measurement, scales: _Scales) -> Array:
        chex.assert_rank(jax.tree.leaves(measurement), 0)
        query: Descriptor = measurement["descriptor"]
        own = (self.noise * query.sensitivity) ** 2 + self.own_sway**2 * (query.x**2 + query.y**2)
        own = xla.materialised(own + scales.least)
        darker, lighter = scales.growth * self.darker, scales.growth * self.lighter

        def kernel(blocks: dict[str, Descriptor]) -> Array:
            sample = blocks["descriptor"]
            variance = own + self.sway**2 * (sample.x**2 + sample.y**2)
            level, x, y, red, blue = map(jnp.subtract, query[:5], sample[:5], strict=True)
            as_light = self.light + jnp.where(level < 0, darker, lighter) * level**2
            scaled = (
                scales.level * lesser(self.level * level**2, variance * as_light)
                + scales.colour * (self.tint + self.steady_tint * variance) * (red**2 + blue**2)
                + (x**2 + y**2)
            )
            return (variance / (variance + scaled)) ** 4

        return -jnp.log(self.average(state, measurement, kernel) + 1e-12)

    def update(
        self, state: Samples, measurement: Measurement, learn: Array, tick: Array
    ) -> Samples:
        # Each frame is compared with another sample: at first one of the few that are filled.
        position = jnp.where(tick < self.samples, tick // 2, -tick % self.samples)
        sample, blocks, may_learn, rate = noise.probes(
            (self.read(state.rings, position), self.blocks(measurement), learn, self.rate)
        )
        if jnp.ndim(may_learn):
            # What moves beside an object may be the next in its lane, so noise waits there.
            rate *= filters.erode(jnp.float32(may_learn), 2)
        weight = jnp.maximum(rate, 1 / jnp.float32(tick + 3))
        weight *= jnp.float32(may_learn & is_filled(sample))
        query, then = blocks["descriptor"], unpack(sample, blocks)["descriptor"]
        usual = noise.learnt(state.extra, query, then, weight)
        learn = xla.after_corner(total(usual), learn)
        window = over_pixels(PackedWindow.update)(self, _window(state), measurement, learn, tick)
        return window._replace(extra=usual)

    def background(self, state: Samples, measurement: Measurement) -> Vector:
        colour = over_pixels(Tolerant._median)(self, _window(state), measurement)
        return colour[:1] if "is_grey" in measurement else colour

    def _median(self, state: Samples, measurement: Measurement) -> Vector:
        """The samples' geometric median, by Weiszfeld's method. A minority cannot smear it."""

        def closer(_: Array, centre: Vector) -> Vector:
            def pull(blocks: dict[str, Descriptor]) -> tuple[Array, Vector]:
                colour = blocks["descriptor"].colour()
                weight = lax.rsqrt(
                    1 + total([gap**2 for gap in map(jnp.subtract, colour, centre, strict=True)])
                )
                return weight, tuple(weight * channel for channel in colour)

            weight, sums = self.average(state, measurement, pull)
            return tuple(each / (weight + 1e-12) for each in sums)

        mean = self.average(state, measurement, lambda blocks: blocks["descriptor"].colour())
        return lax.fori_loop(0, _MEDIAN_STEPS, closer, mean)


def _window(state: Samples) -> Samples:
    return state._replace(extra=())
