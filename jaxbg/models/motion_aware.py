"""Any model of appearance, joined with Pless's constant flow to find what differs in motion."""

import dataclasses

import chex
import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.parts import Setting, setting
from jaxbg.features.local import Jet
from jaxbg.models.algebra import Vector
from jaxbg.models.base import ImageModel, Model
from jaxbg.models.capabilities import LearnsBackground, require
from jaxbg.models.least_squares import ConstantFlow
from jaxbg.models.moments import Running

# Over fewer frames than this, a flow fits by chance.
_CONVINCING_FRAMES = 20


# That of `still`, that of `flow`, and where the frame before could be learnt.
type MotionAwareState = tuple[chex.ArrayTree, Running, Array]
# That of `still`, and that of `flow`.
type Pair = tuple[chex.ArrayTree, Jet]


class MotionAware(ImageModel[MotionAwareState, Pair], LearnsBackground):
    """Adds to the score of `still`, for measurements from `WithMotion`:

        (`anywhere` + `in_flow` · g²) · log(1 + (e / (`knee` · (r + `noise`² + `slip`² ‖∇I‖²)))²)

    e is the flow constraint's squared error in this frame, r is its usual value, and g is the
    share of the background's change that the flow explains. So motion counts most where the
    background itself moves steadily, which is where appearance says least.
    """

    still: Model
    flow: ConstantFlow = dataclasses.field(default_factory=lambda: ConstantFlow(rate=0.01))
    anywhere: Setting = setting(0.14, "weight of unusual motion", low=0, high=10)
    in_flow: Setting = setting(4.5, "its further weight in a steady flow", low=0, high=100)
    knee: Setting = setting(0.5, "errors up to this many times the usual count little", low=0.1)
    noise: Setting = setting(1.5, "the least usual error, levels", low=0.1, high=255)
    slip: Setting = setting(0.45, "how far motion strays by chance, px a frame", low=0, high=10)

    @property
    def warmup(self) -> int:
        return self.still.warmup

    def init(self, measurement: Pair) -> MotionAwareState:
        still, flow = self.still, filters.shrink_maps(self.flow, 2)
        return (
            still.over_image(still.init)(measurement[0]),
            flow.over_image(flow.init)(measurement[1]),
            jnp.ones(measurement[1][0].shape, bool),
        )

    def score(self, state: MotionAwareState, measurement: Pair) -> Array:
        score = self.still.score_image(state[0], measurement[0])
        own, flow = filters.shrink_maps(self, 2), state[1]
        planes = [
            own.flow.score_image(flow, measurement[1]),
            own.flow.over_image(own.flow.residual)(flow),
            own.flow.centred(flow.moments).covariance[-1][-1],
            measurement[1][1] ** 2 + measurement[1][2] ** 2,
        ]
        error, usual, change, slope = filters.blur(jnp.stack(planes), 2)
        explained = jnp.maximum(change - usual, 0) / (change + own.noise**2)
        explained *= flow.seen / (flow.seen + _CONVINCING_FRAMES)
        expected = usual + own.noise**2 + own.slip**2 * slope
        surprise = jnp.log1p((error / (own.knee * expected)) ** 2)
        motion = (own.anywhere + own.in_flow * explained**2) * surprise
        return score + filters.enlarge(motion, 2, score.shape)

    def update(
        self, state: MotionAwareState, measurement: Pair, learn: Array, tick: Array
    ) -> MotionAwareState:
        still, flow = self.still, filters.shrink_maps(self.flow, 2)
        halved = learn[::2, ::2] if jnp.ndim(learn) else jnp.full_like(state[2], learn)
        return (
            still.over_image(still.update)(state[0], measurement[0], learn, tick),
            # Where an object has just been, the change is its doing too.
            flow.over_image(flow.update)(state[1], measurement[1], halved & state[2], tick),
            jnp.where(halved.any(), halved, state[2]),
        )

    def background(self, state: MotionAwareState, measurement: Pair) -> Vector:
        background = require(self.still, LearnsBackground).background
        return self.still.over_image(background)(state[0], measurement[0])
