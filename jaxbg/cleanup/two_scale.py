"""A clean-up whose scale follows the place: fine where the scene is calm, coarse where it is not."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.parts import Setting, setting
from jaxbg.cleanup.base import vote
from jaxbg.cleanup.grouping import Grouping, GroupingState


class TwoScaleState(NamedTuple):
    grouping: GroupingState
    peaks: Array
    trail: Array
    clutter: Array
    activity: Array
    frames: Array


class TwoScale(Grouping):
    """DOC"""

    clutter: Setting = setting(20.0, "", low=0, high=1000)
    fine_softness: Setting = setting(4.0, "", low=0.01)
    fine_bias: Setting = setting(-0.35, "", low=-2, high=0.5)
    fine_clutter: Setting = setting(10.0, "", low=0, high=1000)
    share: Setting = setting(0.3, "", low=0, high=100)
    activity: Setting = setting(1.0, "", low=0, high=100)
    itself: Setting = setting(0.1, "", low=0, high=1000)
    alimit: Setting = setting(2.0, "", low=1, high=1000)
    fine_activity: Setting = setting(3.0, "", low=0, high=100)
    coherence: Setting = setting(0.2, "", low=0, high=10)
    memory: Setting = setting(0.6, "", low=0, high=1)
    faint: Setting = setting(-0.15, "", low=-1, high=1)
    prior: Setting = setting(0.02, "", low=0, high=1)
    age: Setting = setting(5.0, "", low=1, high=100)
    spread: Setting = setting(0.35, "", low=0, high=1)
    crate: Setting = setting(0.02, "", low=0, high=1)

    def init(self, shape: tuple[int, ...]) -> Any:
        grouping = super().init(shape)
        zeros = grouping.flicker
        return TwoScaleState(grouping, zeros - 1, zeros, zeros + self.prior, zeros, jnp.zeros(()))

    def apply(self, state: Any, margin: Array) -> tuple[Any, Array]:
        cell = 2 * self._half_cell(margin.shape)
        own = filters.shrink_maps(self, cell)
        clutter = state.clutter + own.spread * (filters.box(state.clutter, 3) - state.clutter)
        activity = filters.blur(state.activity, 2)
        sampled = self._sampled(margin)
        cells = filters.shrink(vote(sampled, filters.shrink_maps(self.softness, cell // 2)), 2)
        rough = state.grouping.flicker + own.activity * activity
        coarse = own.share * (own._context(cells, rough) + own.bias - own.clutter * clutter)
        coarse += own.itself * cells

        before, trail = filters.dilate(state.peaks, 1), filters.dilate(state.trail, 1)
        fine = own.fine_bias + own.coherence * trail - own.fine_clutter * clutter - own.fine_activity * activity
        near = filters.blur(vote(margin, self.fine_softness), 1)
        pooled = near + filters.enlarge(jnp.maximum(coarse, fine), cell, margin.shape)

        peaks = filters.peaks(near, cell)
        births = filters.blur(jnp.maximum(peaks - jnp.maximum(before, own.faint), 0), 2)
        active = jnp.minimum(peaks - near[::cell, ::cell], own.alimit * state.activity + .01)
        weight = jnp.maximum(own.crate, 1 / (state.frames + own.age))
        return TwoScaleState(
            own._learnt(state.grouping, sampled),
            peaks,
            own.memory * trail + (1 - own.memory) * jnp.clip(peaks, -0.3, 0.5),
            state.clutter + weight * (births - state.clutter),
            state.activity + weight * (active - state.activity),
            state.frames + 1,
        ), pooled
