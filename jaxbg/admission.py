"""The update rule: which pixels of a frame the model and the threshold may learn."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg import imaging
from jaxbg.frames import brightness
from jaxbg.parts import Part, Setting, setting, static


class Admission(Part):
    """Works on whole planes. This base class admits every pixel."""

    def init(self, picture: Array) -> Any:
        return ()

    def admit(self, state: Any, margin: Array, alarms: Array, picture: Array) -> tuple[Any, Array]:
        """The new state, and which pixels may be learnt.

        `margin` comes after clean-up and `alarms` is the margin before it.
        """
        return state, jnp.ones(margin.shape, bool)


class SelectiveState(NamedTuple):
    """A pixel is learnt once its `age` reaches 1. `credit` follows its best outline verdicts."""

    age: Array
    credit: Array
    learnt: Array
    alarmed: Array
    flicker: Array
    background: Array


class Selective(Admission):
    """Keeps objects out of the model, and lets lasting changes in.

    A region whose outline shows in the frame is an object, and is held out for `patience` frames.
    One whose outline does not is a ghost or a change of light, and is held out for `haste`.
    """

    sure: Setting = setting(0.0, "weaker margins than this are learnt", low=-0.9, high=2)
    patience: Setting = setting(1500.0, "frames for which an object stays out", low=1, high=1e6)
    haste: Setting = setting(5.0, "frames for which a ghost stays out", low=1, high=1e6)
    outline: Setting = setting(0.1, "the least outline verdict of an object", low=-1, high=1)
    loyalty: Setting = setting(4.0, "weight of a pixel's past verdicts", low=0, high=10)
    flicker: Setting = setting(0.0, "weight against alarms that come and go", low=0, high=1e4)
    doubt: Setting = setting(0.0, "patience is at most frames learnt² / this", low=0, high=100)
    upheaval: Setting = setting(0.6, "nothing is an object if this share is", low=0, high=1)
    guard: int = static(1, "radius around an object that is not learnt, px", low=0, high=32)

    def init(self, picture: Array) -> SelectiveState:
        zeros = jnp.zeros(picture.shape[1:], jnp.float32)
        return SelectiveState(zeros, zeros, zeros, zeros, zeros, picture)

    def admit(
        self, state: SelectiveState, margin: Array, alarms: Array, picture: Array
    ) -> tuple[SelectiveState, Array]:
        # Lone alarms are learnt, or the threshold would never see its own tail.
        crowding = imaging.box((margin > self.sure).astype(jnp.float32), 2)
        blocked = imaging.dilate(crowding, self.guard) > 0.4
        verdict = outline_verdict(crowding, picture, state.background)
        credit = state.credit + _CREDIT_RATE * jnp.maximum(verdict - state.credit, 0)
        credit = jnp.where(blocked, credit, _KEPT_WHEN_CLEAR * state.credit)
        alarmed = (alarms > 0).astype(jnp.float32)
        changed = imaging.blur(jnp.abs(alarmed - state.alarmed), 2)
        flicker = state.flicker + _FLICKER_RATE * (changed - state.flicker)
        is_object = verdict + self.loyalty * credit - self.flicker * flicker**2 > self.outline
        is_object &= crowding.mean() < self.upheaval
        ageing = 1 / jnp.where(is_object, self.patience, jnp.minimum(self.haste, self.patience))
        # What a pixel saw for only a moment may itself have been an object.
        ageing = jnp.maximum(ageing, self.doubt / (state.learnt + 1) ** 2)
        age = jnp.where(blocked, jnp.minimum(state.age + ageing, 2), _KEPT_WHEN_CLEAR * state.age)
        age = imaging.materialised(age)
        admitted = ~blocked | (age >= 1)
        change = jnp.where(admitted, _BACKGROUND_RATE * (picture - state.background), 0)
        learnt, background = state.learnt + admitted, state.background + change
        return SelectiveState(age, credit, learnt, alarmed, flicker, background), admitted


_CREDIT_RATE, _FLICKER_RATE, _BACKGROUND_RATE, _KEPT_WHEN_CLEAR = 0.02, 0.03, 0.1, 0.9
# Verdicts are pooled on a grid with about this many cells along the frame's short side.
_CELLS = 30


class CoarseSelective(Selective):
    """`Selective`, deciding for whole cells from one pixel of each. Radii count cells."""

    cells: int = static(60, "cells along the frame's short side", low=1)

    def init(self, picture: Array) -> Any:
        return super().init(self._sampled(picture))

    def admit(self, state: Any, margin: Array, alarms: Array, picture: Array) -> tuple[Any, Array]:
        cell, (height, width) = imaging.block_side(margin.shape, self.cells), margin.shape
        sampled = map(self._sampled, (margin, alarms, picture))
        state, admitted = Selective.admit(imaging.shrink_maps(self, cell), state, *sampled)
        rows = imaging.materialised(jnp.repeat(jnp.float32(admitted), cell, imaging.COLUMNS))
        return state, jnp.repeat(rows, cell, imaging.ROWS)[:height, :width] > 0

    def _sampled(self, planes: Array) -> Array:
        cell = imaging.block_side(planes.shape[-2:], self.cells)
        return imaging.materialised(planes[..., ::cell, ::cell])


def outline_verdict(region: Array, frame: Array, background: Array) -> Array:
    """Near 1 where nearby outlines of `region` are edges of the frame, and -1 of the background.

    Contrast is taken across the outline, in the logarithm of each channel, so that a change of
    light leaves it alone.
    """
    across, down = imaging.differences(region)
    x, y = imaging.differences(imaging.blur(jnp.log(jnp.stack([frame, background]) + 20), 1))
    now, before = brightness(jnp.abs(x * across + y * down))
    cell = max(1, min(region.shape) // _CELLS)
    cells = imaging.shrink(jnp.stack([now - before, now + before]), cell)
    lead, total = imaging.blur(cells, 6) + imaging.box(imaging.box(cells, 3), 3)
    return imaging.enlarge(lead / (total + 1e-6), cell, region.shape)
