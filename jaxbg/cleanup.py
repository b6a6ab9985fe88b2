"""Spatial and temporal clean-up of the margin, in operations that gradients pass through."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg import imaging
from jaxbg.parts import Part, Setting, setting, static


class Evidence(NamedTuple):
    """One frame at the working size: the model's score, and its (channels, H, W) levels."""

    score: Array
    picture: Array


class Cleanup(Part):
    """Works on whole planes. This base class leaves the margin as it is."""

    def init(self, shape: tuple[int, ...]) -> Any:
        return ()

    def apply(self, state: Any, margin: Array, evidence: Evidence) -> tuple[Any, Array]:
        return state, margin


class Smoothing(Cleanup):
    """Each pixel casts a vote between -1 and 1, and neighbours in space and time pool theirs."""

    softness: Setting = setting(1.0, "the margin at which a vote is half its largest", low=1e-3)
    bias: Setting = setting(0.0, "added to the pooled vote", low=-1, high=0.45)
    memory: Setting = setting(0.2, "weight of the previous frame's result", low=0, high=0.95)
    blur: int = static(4, "radius of the binomial blur, px", low=0, high=32)
    close: int = static(2, "radius of the gaps that are filled, px", low=0, high=32)

    def init(self, shape: tuple[int, ...]) -> Array:
        return jnp.full(shape, -1, jnp.float32)

    def apply(self, state: Array, margin: Array, evidence: Evidence) -> tuple[Array, Array]:
        votes = imaging.blur(margin / (jnp.abs(margin) + self.softness), self.blur)
        pooled = votes + self.memory * (state - votes)
        closed = imaging.erode(imaging.dilate(pooled, self.close), self.close)
        return pooled, closed + self.bias
