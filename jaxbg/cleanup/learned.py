"""A clean-up that was trained: a small network judges each pixel from the evidence around it."""

import dataclasses
from importlib import resources
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from chex import ArrayTree
from jax import Array

from jaxbg._base import filters
from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Setting, setting, static, weights
from jaxbg.cleanup import clues, guided, unet
from jaxbg.cleanup.base import Cleanup, Evidence
from jaxbg.cleanup.two_scale import TwoScale

# Evidence is followed on a grid of cells of this side, px.
_CELL = 4
# Log odds of this size make a margin of tanh(1).
_ODDS = 8.0
# A margin of `prior` beyond this says no more.
_SUREST = 0.5
# So steep that the limit touches only what is near it.
_STEEPNESS = 8.0
# Scores are read as multiples of the level, which may be set to 0.
_LEAST_LEVEL = 1e-6


def shipped() -> unet.Network:
    """The weights that come with the package."""
    with (resources.files(__package__) / "weights.npz").open("rb") as file, np.load(file) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


@exportable
class LearnedState(NamedTuple):
    prior: ArrayTree
    scenery: clues.Scenery
    recent: clues.Recent


class Learned(Cleanup[LearnedState]):
    """A U-Net reads the score, the difference from the background, each pixel's usual variation,
    recent change and the opinion of `prior`, and gives the log odds of foreground. That opinion
    is then added again, because it holds up better on footage unlike any in training. The
    odds are lowered where the background is restless, as objects among leaves and waves are far
    rarer in life than in training.

    Whatever its weights, it marks only cells that have changed, and holes between them. A cell
    has changed if a score in it, lightly blurred, is above `least` times the threshold's level.
    It takes the margin to be the score less the level, so the threshold must not be `relative`.
    """

    prior: Cleanup = dataclasses.field(default_factory=TwoScale)
    network: Any = weights(shipped, "the U-Net's weights")
    bias: Setting = setting(0.7, "added to the log odds of foreground", low=-20, high=20)
    trust: Setting = setting(4.0, "weight in them of the margin of `prior`", low=0, high=100)
    wariness: Setting = setting(
        22.0, "weight against them of a restless background", low=0, high=1e3
    )
    least: Setting = setting(0.7, "the share of the level that counts as change", low=0.1, high=10)
    reach: int = static(
        5, "radius of the holes that may be filled, in cells of 4 px", low=0, high=32
    )

    @property
    def reads_picture(self) -> bool:
        return True

    def init(self, shape: tuple[int, ...]) -> LearnedState:
        return LearnedState(self.prior.init(shape), *clues.start(shape))

    def judge(self, state: LearnedState, evidence: Evidence) -> tuple[LearnedState, Array]:
        state, planes, opinion = self.clues(state, evidence)
        height, width = evidence.margin.shape
        odds = unet.log_odds(self.network, planes[None])[0, :height, :width]
        unrest = filters.blur(filters.shrink(state.scenery.level_gap, _CELL), 2)
        odds += self.bias + self.trust * jnp.clip(opinion, -_SUREST, _SUREST)
        odds -= self.wariness * filters.enlarge(unrest, 2 * _CELL, odds.shape)
        return state, jnp.minimum(jnp.tanh(odds / _ODDS), self.limit(evidence))

    def clues(self, state: LearnedState, evidence: Evidence) -> tuple[LearnedState, Array, Array]:
        """The new state, what the network reads, and the margin of `prior`."""
        assert evidence.picture is not None
        prior, opinion = self.prior.judge(state.prior, evidence)
        level = jnp.maximum(evidence.level, _LEAST_LEVEL)
        recent, planes = clues.gathered(
            state.scenery, state.recent, evidence.picture, evidence.margin, level, opinion
        )
        return LearnedState(prior, state.scenery, recent), planes, opinion

    def limit(self, evidence: Evidence) -> Array:
        """The greatest margin allowed, which is negative where nothing may be marked."""
        cells = filters.peaks(self.change(evidence), _CELL)
        closed = filters.erode(filters.dilate(cells, self.reach), self.reach)
        return filters.repeat(jnp.maximum(_STEEPNESS * closed, -1), _CELL, evidence.margin.shape)

    def change(self, evidence: Evidence) -> Array:
        """A plane that is positive at the pixels that have changed."""
        score = evidence.margin + evidence.level
        return filters.blur(score / jnp.maximum(evidence.level, _LEAST_LEVEL), 1) - self.least

    def update(self, state: LearnedState, picture: Array, admitted: Array) -> LearnedState:
        return state._replace(
            prior=self.prior.update(state.prior, picture, admitted),
            scenery=clues.learnt(state.scenery, picture, admitted),
        )

    def enlarged(self, margin: Array, small: Array, guide: Array, factor: int) -> Array:
        return guided.enlarged(margin, small, guide, factor)
