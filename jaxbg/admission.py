"""The update rule: which pixels of a frame the model and the threshold may learn."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg import imaging
from jaxbg.cleanup import Evidence
from jaxbg.frames import brightness
from jaxbg.parts import Part, Setting, setting, static


class Admission(Part):
    """Works on whole planes. This base class admits every pixel."""

    def init(self, picture: Array) -> Any:
        return ()

    def admit(self, state: Any, margin: Array, evidence: Evidence) -> tuple[Any, Array]:
        """The new state, and which pixels may be learnt."""
        return state, jnp.ones(margin.shape, bool)


class SelectiveState(NamedTuple):
    """How long each pixel has been held out, and the background's brightness."""

    age: Array
    credit: Array
    background: Array


class Selective(Admission):
    """Keeps objects out of the model, and lets lasting changes in.

    A region whose outline shows in the frame is an object, and is held out for `patience` frames.
    One whose outline does not is a ghost or a change of light, and is held out for `haste`.
    """

    sure: Setting = setting(0.0, "weaker margins than this are learnt", low=-1, high=2)
    patience: Setting = setting(1500.0, "frames for which an object stays out", low=1, high=1e7)
    haste: Setting = setting(5.0, "frames for which a ghost stays out", low=1, high=1e7)
    outline: Setting = setting(0.1, "the least outline verdict of an object", low=-1, high=1)
    loyalty: Setting = setting(4.0, "weight of a pixel's past verdicts", low=0, high=10)
    upheaval: Setting = setting(0.6, "learn everything if this share is foreground", low=0, high=1)
    guard: int = static(1, "radius around an object that is not learnt, px", low=0, high=32)

    def init(self, picture: Array) -> SelectiveState:
        return SelectiveState(*jnp.zeros((2, *picture.shape[1:]), jnp.float32), brightness(picture))

    def admit(
        self, state: SelectiveState, margin: Array, evidence: Evidence
    ) -> tuple[SelectiveState, Array]:
        level = brightness(evidence.picture)
        # Lone alarms are learnt, or the threshold would never see its own tail.
        crowding = imaging.box((margin > self.sure).astype(jnp.float32), 2)
        blocked = imaging.dilate(crowding, self.guard) > 0.4
        verdict = outline_verdict(crowding, level, state.background)
        credit = jnp.where(
            blocked,
            state.credit + 0.02 * jnp.maximum(verdict - state.credit, 0),
            0.9 * state.credit,
        )
        is_object = verdict + self.loyalty * credit > self.outline
        is_object &= crowding.mean() < self.upheaval
        ageing = 1 / jnp.where(is_object, self.patience, jnp.minimum(self.haste, self.patience))
        age = imaging.materialised(
            jnp.where(blocked, jnp.minimum(state.age + ageing, 2), 0.9 * state.age)
        )
        admitted = ~blocked | (age >= 1)
        background = state.background + jnp.where(admitted, 0.1 * (level - state.background), 0)
        return SelectiveState(age, credit, background), admitted


def outline_verdict(region: Array, frame: Array, background: Array) -> Array:
    """Near 1 where nearby outlines of `region` are edges of the frame, and -1 of the background."""
    across, down = imaging.differences(region)

    def contrast(level: Array) -> Array:
        x, y = imaging.differences(imaging.blur(jnp.log(level + 20), 1))
        return jnp.abs(x * across + y * down)

    now, before = contrast(frame), contrast(background)
    cell = max(1, min(region.shape) // 30)
    cells = imaging.shrink(jnp.stack([now - before, now + before]), cell)
    lead, total = imaging.blur(cells, 6) + imaging.box(imaging.box(cells, 3), 3)
    return imaging.enlarge(lead / (total + 1e-6), cell, region.shape)
