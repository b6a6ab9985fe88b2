"""A hybrid kernel density that forgives shadows, changes of light and swaying edges."""

from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxbg._base.parts import Setting, setting
from jaxbg.features.appearance import Descriptor
from jaxbg.models.algebra import lesser
from jaxbg.models.capabilities import LearnsBackground
from jaxbg.models.packing import PackedWindow, Samples


class Tolerant(PackedWindow[dict[str, Any]], LearnsBackground):
    """The score is −log of the mean of (1 + d)⁻⁴ over a window of `Descriptor`s, where

        d = min(`level` ΔL² / v, `light` + k ΔL²) + (`tint` / v + `steady_tint`) ‖Δc‖² + ‖Δ∇L‖² / v
        v = (`noise` / Y)² + `floor`² + `sway`² ‖∇L(sample)‖² + `own_sway`² ‖∇L(query)‖²

    As in Eq. 3, v holds the uncertainty of both measurements. The second term of the minimum
    explains ΔL as a change of light, with k = `darker` or `lighter`. The heavy tail keeps scores
    ordered far from the samples. Without colour to go on, d is multiplied by 1 + `grey`.
    A dark grey frame is taken to be lit by the camera's own infrared lamp, whose shadows it cannot
    see, and the minimum is multiplied by 1 + `night`.
    """

    noise: Setting = setting(2.8, "the sensor's noise, levels", low=0, high=255)
    floor: Setting = setting(0.067, "the least relative uncertainty", low=0.005, high=1)
    sway: Setting = setting(0.59, "how far the samples' edges shift by chance, px", low=0, high=10)
    own_sway: Setting = setting(0.36, "the same for the frame's edges, px", low=0, high=10)
    level: Setting = setting(0.155, "weight of brightness, beside the gradient's 1", low=0, high=10)
    tint: Setting = setting(0.2, "weight of colour, beside the gradient's 1", low=0, high=10)
    steady_tint: Setting = setting(
        10.0, "weight of colour whatever the uncertainty", low=0, high=1e3
    )
    light: Setting = setting(0.16, "the cost of any change of light", low=0, high=100)
    darker: Setting = setting(3.3, "how that cost grows with a shadow's depth", low=0, high=1e3)
    lighter: Setting = setting(19.0, "how that cost grows with brightening", low=0, high=1e3)
    grey: Setting = setting(1.0, "extra weight of everything in a grey frame", low=0, high=10)
    night: Setting = setting(4.0, "extra weight of brightness in a dark grey frame", low=0, high=20)

    def blocks(self, measurement: dict[str, Any]) -> dict[str, Descriptor]:
        return {"descriptor": measurement["descriptor"]}

    def score(self, state: Samples, measurement: dict[str, Any]) -> Array:
        chex.assert_rank(jax.tree.leaves(measurement), 0)
        query: Descriptor = measurement["descriptor"]
        own = (self.noise * query.sensitivity) ** 2 + self.own_sway**2 * (query.x**2 + query.y**2)
        own, weight = own + self.floor**2, 1 + self.grey * query.greyness
        at_night = 1 + self.night * query.greyness * query.darkness

        def kernel(blocks: dict[str, Descriptor]) -> Array:
            sample = blocks["descriptor"]
            variance = own + self.sway**2 * (sample.x**2 + sample.y**2)
            level, x, y, red, blue = map(jnp.subtract, query[:5], sample[:5])
            as_light = self.light + jnp.where(level < 0, self.darker, self.lighter) * level**2
            scaled = (
                at_night * lesser(self.level * level**2, variance * as_light)
                + (self.tint + self.steady_tint * variance) * (red**2 + blue**2)
                + (x**2 + y**2)
            )
            return (variance / (variance + weight * scaled)) ** 4

        return -jnp.log(self.average(state, measurement, kernel) + 1e-12)

    def background(self, state: Samples, measurement: dict[str, Any]) -> tuple[Array, ...]:
        colour = self.average(state, measurement, lambda blocks: blocks["descriptor"].colour())
        return colour[:1] if "is_grey" in measurement else colour
