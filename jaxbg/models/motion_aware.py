"""Any model of appearance, joined with Pless's constant flow to find what differs in motion."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxbg import imaging
from jaxbg.models.base import ImageModel, Model
from jaxbg.models.least_squares import ConstantFlow
from jaxbg.parts import Setting, setting

# Over fewer frames than this, a flow fits by chance.
_CONVINCING_FRAMES = 20


class MotionAware(ImageModel):
    """Adds to the score of `still`, for measurements from `WithMotion`:

        (`anywhere` + `in_flow` · g²) · log(1 + (e / (`knee` · (r + `noise`²)))²)

    e is the flow constraint's squared error in this frame, r is its usual value, and g is the
    share of the background's change that the flow explains. So motion counts most where the
    background itself moves steadily, which is where appearance says least.
    """

    still: Model
    flow: ConstantFlow = dataclasses.field(default_factory=lambda: ConstantFlow(rate=0.01))
    anywhere: Setting = setting(0.06, "weight of unusual motion", low=0, high=10)
    in_flow: Setting = setting(2.8, "its further weight in a steady flow", low=0, high=100)
    knee: Setting = setting(3.2, "errors up to this many times the usual count little", low=0.1)
    noise: Setting = setting(1.3, "the least usual error, levels", low=0.1, high=255)

    @property
    def warmup(self) -> int:
        return self.still.warmup

    def init(self, measurement: Any) -> Any:
        still, jet = measurement
        return self.still.on_image("init", still), imaging.shrink_maps(self.flow, 2).on_image(
            "init", jet
        )

    def score(self, state: Any, measurement: Any) -> Array:
        score = self.still.on_image("score", state[0], measurement[0])
        own, flow = imaging.shrink_maps(self, 2), state[1]
        planes = [
            own.flow.on_image("score", flow, measurement[1]),
            own.flow.on_image("residual", flow),
            own.flow.centred(flow.moments).covariance[-1][-1],
        ]
        error, usual, change = imaging.blur(jnp.stack(planes), 2)
        explained = jnp.maximum(change - usual, 0) / (change + own.noise**2)
        explained *= flow.seen / (flow.seen + _CONVINCING_FRAMES)
        surprise = jnp.log1p((error / (own.knee * (usual + own.noise**2))) ** 2)
        motion = (own.anywhere + own.in_flow * explained**2) * surprise
        return score + imaging.enlarge(motion, 2, score.shape)

    def update(self, state: Any, measurement: Any, learn: Array, tick: Array) -> Any:
        halved = learn[::2, ::2] if jnp.ndim(learn) else learn
        return (
            self.still.on_image("update", state[0], measurement[0], learn, tick),
            imaging.shrink_maps(self.flow, 2).on_image(
                "update", state[1], measurement[1], halved, tick
            ),
        )

    def background(self, state: Any, measurement: Any) -> Any:
        return self.still.on_image("background", state[0], measurement[0])
