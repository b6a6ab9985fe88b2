"""What every threshold provides, and the one that never changes."""

import abc
from typing import Any, NamedTuple, cast

import chex
import jax.numpy as jnp
from jax import Array

from jaxbg._base.parts import Part, Setting, setting, static
from jaxbg.models.base import Model


class ScoredFrame(NamedTuple):
    """What a threshold may learn from: one frame, and the model as it was before that frame."""

    score: Array
    learn: Array
    tick: Array
    model: Model
    model_state: chex.ArrayTree
    measurement: chex.ArrayTree


class Threshold[StateT = Any](Part, abc.ABC):
    """Turns a plane of scores into a plane of margins, and may learn its level."""

    relative: bool = static(False, "divide the margin by score + level, for scores that are ≥ 0")

    @property
    def warmup(self) -> int:
        """How many updates it needs, after the model's own."""
        return 0

    def init(self, shape: tuple[int, ...]) -> StateT:
        """The state for scores of this (H, W) shape. By default there is none."""
        return cast(StateT, ())

    @abc.abstractmethod
    def current(self, state: StateT) -> Array:
        """The level, in the score's units."""

    def margin(self, state: StateT, score: Array) -> Array:
        """How far each score is above its level. A positive margin is an alarm."""
        level = self.current(state)
        if self.relative:
            return (score - level) / (jnp.abs(score) + jnp.abs(level) + 1e-6)
        return score - level

    def update(self, state: StateT, scored: ScoredFrame) -> StateT:
        """The state after learning from the pixels of `scored` whose `learn` is true."""
        return state


class Fixed(Threshold[tuple[()]]):
    """One level for all time: a number, or a map."""

    level: Setting = setting(16.0, "scores above this are alarms")

    def current(self, state: tuple[()]) -> Array:
        return self.level
