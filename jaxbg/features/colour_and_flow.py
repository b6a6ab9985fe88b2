"""Mittal and Paragios's features: colour and motion, each with its covariance (§4)."""

import dataclasses
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.errors import JaxbgError
from jaxbg._base.frames import brightness, require_grey_or_rgb
from jaxbg._base.parts import Setting, setting, static
from jaxbg._base.xla import materialised
from jaxbg.features.base import Features
from jaxbg.features.blocks import Block, Chroma, Edges, Intensity, Motion
from jaxbg.features.flow import BayesianFlow

# The share of white noise's variance that passes Sobel's filter.
_SOBEL_GAIN = 3 / 16


class ColourAndFlow(Features):
    """Mittal and Paragios's Eq. 8 and 9: a dict of blocks by name. Grey video has no `chroma`."""

    noise: Setting = setting(2.0, "σ: the sensor's noise, levels", low=0.05, high=255)
    sway: Setting = setting(0.3, "how far the background shifts by chance, px", low=0, high=10)
    scatter: Setting = setting(
        2.0, "share of the frame's typical flow that is error", low=0, high=10
    )
    flow: BayesianFlow = dataclasses.field(
        default_factory=lambda: BayesianFlow(scales=3, iterations=1, patch=3)
    )
    blocks: tuple[str, ...] = static(
        ("chroma", "intensity", "flow"),
        "the features to measure",
        choices=("chroma", "intensity", "flow", "edges"),
    )
    steady: bool = static(True, "subtract the whole frame's motion from the flow")

    @property
    def history(self) -> int:
        return 2 if "flow" in self.blocks else 1

    def measure(self, frames: Sequence[Array]) -> dict[str, Block]:
        picture, level = frames[-1], brightness(frames[-1])
        variance = self.noise**2 / len(picture)
        x, y = materialised(filters.gradient(level))
        blocks: dict[str, Block] = {}
        if "chroma" in self.blocks:
            require_grey_or_rgb(len(picture), self)
        if "chroma" in self.blocks and len(picture) == 3:
            blocks["chroma"] = Chroma(picture[0], picture[1], picture[2], self.noise)
        if "intensity" in self.blocks:
            blocks["intensity"] = Intensity(level, filters.length(x, y), variance, self.sway)
        if "edges" in self.blocks:
            curvature = filters.length(*(filters.length(*filters.gradient(g)) for g in (x, y)))
            blocks["edges"] = Edges(x, y, curvature, _SOBEL_GAIN * variance, self.sway)
        if "flow" in self.blocks:
            blocks["flow"] = self._motion(level, brightness(frames[-2]))
        if not blocks:
            raise JaxbgError("grey video has no chroma: add another of features.blocks")
        return blocks

    def _motion(self, current: Array, previous: Array) -> Motion:
        # Measured backwards, so that it sits on the pixels that are being classified.
        flow = self.flow.estimate(current, previous)
        u, v = -flow.u, -flow.v
        if self.steady:
            u, v = u - _typical(u), v - _typical(v)
        # When the camera jolts, flow is wrong all over the frame, and Eq. 7 does not know.
        scatter = (self.scatter * _typical(filters.length(u, v))) ** 2
        root_u, root_v = (jnp.sqrt(jnp.sqrt(own + scatter)) for own in (flow.uu, flow.vv))
        correlation = jnp.clip(flow.uv / (root_u * root_v) ** 2, -0.999, 0.999)
        return Motion(u, v, root_u, root_v, correlation)


def _typical(plane: Array) -> Array:
    """Nearly the median, by Weiszfeld's iteration: no sort, and smooth."""
    values = materialised(plane[::4, ::4])
    centre = values.mean()
    for _ in range(4):
        weights = 1 / (jnp.abs(values - centre) + 0.02)
        centre = (weights * values).sum() / weights.sum()
    return centre
