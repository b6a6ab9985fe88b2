"""A hybrid kernel density that forgives shadows, changes of light and swaying edges."""

from typing import Any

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
from jaxbg.models.noise import Noise
from jaxbg.models.packing import PackedWindow, Samples, unpack
from jaxbg.models.window import is_filled

Measurement = dict[str, Any]


class Tolerant(PackedWindow[Measurement], ImageModel[Samples, Measurement], LearnsBackground):
    """DOC"""

    noise: Setting = setting(1.5, "the sensor's least noise, levels", low=0, high=255)
    floor: Setting = setting(0.05, "the least relative uncertainty", low=0.005, high=1)
    sway: Setting = setting(0.1, "how far the samples' edges shift by chance, px", low=0, high=10)
    own_sway: Setting = setting(0.1, "the same for the frame's edges, px", low=0, high=10)
    level: Setting = setting(0.5, "weight of brightness, beside the gradient's 1", low=0, high=10)
    tint: Setting = setting(0.2, "weight of colour, beside the gradient's 1", low=0, high=10)
    steady_tint: Setting = setting(
        14.0, "weight of colour whatever the uncertainty", low=0, high=1e3
    )
    light: Setting = setting(0.05, "the cost of any change of light", low=0, high=100)
    darker: Setting = setting(5.0, "how that cost grows with a shadow's depth", low=0, high=1e3)
    lighter: Setting = setting(30.0, "how that cost grows with brightening", low=0, high=1e3)
    edge_noise: Setting = setting(3.2, "weight of the gradient's measured noise", low=0, high=100)
    level_noise: Setting = setting(2.0, "the same for brightness", low=0, high=100)
    colour_noise: Setting = setting(3.0, "the same for colour", low=0, high=100)
    kpow: Setting = setting(1.3, "", low=0, high=100)
    fpow: Setting = setting(1.0, "", low=0, high=100)
    kappa: Setting = setting(0.7, "", low=0, high=100)
    c0: Setting = setting(0.01, "", low=0, high=100)
    limit: Setting = setting(1.6, "", low=1, high=100)
    rate: Setting = setting(0.02, "", low=0, high=1)
    prior: Setting = setting(0.02, "", low=0, high=1)
    age: Setting = setting(3.0, "", low=1, high=100)

    def blocks(self, measurement: Measurement) -> dict[str, Descriptor]:
        return {"descriptor": measurement["descriptor"]}

    def init(self, measurement: Measurement) -> Samples:
        first = jnp.full_like(noise.probes(measurement["descriptor"].level), self.prior)
        window = over_pixels(PackedWindow.init)(self, measurement)
        return window._replace(extra=Noise(first, first, first))

    def score(self, state: Samples, measurement: Measurement) -> Array:
        query = measurement["descriptor"]
        edges, colours = noise.contrast(query)
        contrast = (edges + self.kappa * colours + self.c0).mean() / 0.12
        near, own = noise.around(state.extra), filters.shrink_maps(self, noise.SIDE)
        least = (own.floor * contrast**self.fpow) ** 2 + (own.edge_noise * near.edges) ** 2
        scales = (
            least,
            least / (least + (own.level_noise * near.level) ** 2),
            least / (least + (own.colour_noise * near.colour) ** 2),
        )
        scales = [filters.repeat(plane, noise.SIDE, query.level.shape) for plane in scales]
        return over_pixels(Tolerant._score)(self, _window(state), measurement, scales, contrast**-self.kpow)

    def _score(self, state: Samples, measurement: Measurement, scales, by_light: Array) -> Array:
        chex.assert_rank(jax.tree.leaves(measurement), 0)
        query: Descriptor = measurement["descriptor"]
        own = (self.noise * query.sensitivity) ** 2 + self.own_sway**2 * (query.x**2 + query.y**2)
        least, by_level, by_colour = scales
        own += least

        def kernel(blocks: dict[str, Descriptor]) -> Array:
            sample = blocks["descriptor"]
            variance = own + self.sway**2 * (sample.x**2 + sample.y**2)
            level, x, y, red, blue = map(jnp.subtract, query[:5], sample[:5])
            growth = jnp.where(level < 0, by_light * self.darker, by_light * self.lighter)
            scaled = (
                by_level * lesser(self.level * level**2, variance * (self.light + growth * level**2))
                + by_colour * (self.tint + self.steady_tint * variance) * (red**2 + blue**2)
                + (x**2 + y**2)
            )
            return (variance / (variance + scaled)) ** 4

        return -jnp.log(self.average(state, measurement, kernel) + 1e-12)

    def update(self, state: Samples, measurement: Measurement, learn: Array, tick: Array) -> Samples:
        # A different sample each time, from those that are filled.
        position = jnp.where(tick < self.samples, tick // 2, 7 * (tick % self.samples) % self.samples)
        sample = self.read(state.rings, position)
        sample, blocks, may_learn = noise.probes((sample, self.blocks(measurement), jnp.asarray(learn)))
        weight = jnp.maximum(self.rate, 1 / (tick + self.age)) * (may_learn & is_filled(sample))
        then = unpack(sample, blocks)["descriptor"]
        usual = noise.learnt(state.extra, blocks["descriptor"], then, weight, self.limit)
        learn &= ~jnp.isnan(xla.materialised(total(usual))[0, 0])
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
                weight = lax.rsqrt(1 + total([(a - b) ** 2 for a, b in zip(colour, centre, strict=True)]))
                return weight, tuple(weight * channel for channel in colour)

            weight, sums = self.average(state, measurement, pull)
            return tuple(each / (weight + 1e-12) for each in sums)

        mean = self.average(state, measurement, lambda blocks: blocks["descriptor"].colour())
        return lax.fori_loop(0, _MEDIAN_STEPS, closer, mean)


_MEDIAN_STEPS = 12


def _window(state: Samples) -> Samples:
    return state._replace(extra=())
