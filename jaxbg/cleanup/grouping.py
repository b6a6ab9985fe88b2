"""A clean-up that lets each pixel's surroundings, in space and in time, argue for or against it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.parts import Setting, setting, static
from jaxbg._base.xla import materialised
from jaxbg.cleanup.base import Cleanup, vote


class GroupingState(NamedTuple):
    """The last frame's votes at four pixels of each cell, and how much each cell's change."""

    votes: Array
    flicker: Array


class Grouping(Cleanup[GroupingState]):
    """Pixels vote between -1 and 1. To the blurred votes are added, from a grid of cells:

    - the votes of a wider neighbourhood, which remove specks and mend weak parts;
    - a vote against places that flicker, as leaves, rain and glitter do and objects do not;
    - a vote for holes that foreground encloses.
    """

    softness: Setting = setting(0.65, "the margin at which a vote is half its largest", low=0.01)
    bias: Setting = setting(-0.25, "added to the pooled vote", low=-2, high=0.5)
    wide: Setting = setting(1.6, "weight of the wider neighbourhood", low=0, high=10)
    rough: Setting = setting(11.0, "its further weight where votes flicker", low=0, high=100)
    flicker: Setting = setting(4.0, "weight of flicker", low=0, high=20)
    fill: Setting = setting(0.32, "weight of enclosure", low=0, high=5)
    rate: Setting = setting(0.02, "weight of a new frame in the flicker", low=0, high=1)
    cells: int = static(60, "cells along the frame's short side", low=1)
    reach: int = static(3, "radius of the holes that are filled, cells", low=0, high=32)

    def init(self, shape: tuple[int, ...]) -> GroupingState:
        zeros = self._sampled(jnp.zeros(shape, jnp.float32))
        return GroupingState(zeros - 1, filters.shrink(zeros, 2))

    def apply(self, state: GroupingState, margin: Array) -> tuple[GroupingState, Array]:
        return self.grouped(state, margin, jnp.zeros(()), jnp.zeros(()))

    def grouped(
        self, state: GroupingState, margin: Array, against: Array, wider: Array
    ) -> tuple[GroupingState, Array]:
        """`apply`, with a further vote `against` each cell."""
        half = self._half_cell(margin.shape)
        own = filters.shrink_maps(self, 2 * half)

        near = filters.blur(vote(margin, self.softness), half)
        cells = filters.shrink(self._sampled(near), 2)
        context = (own.wide + own.rough * state.flicker + wider) * filters.blur(cells, 2)
        context -= own.flicker * state.flicker + against
        coarse = cells + context + own.bias
        enclosed = filters.erode(filters.dilate(coarse, self.reach), self.reach)
        context += own.fill * (enclosed - coarse) * jnp.clip(4 * enclosed, 0, 1)
        pooled = near + filters.enlarge(context, 2 * half, margin.shape) + self.bias

        votes = jnp.clip(self._sampled(margin), -1, 1)
        change = filters.blur(filters.shrink(jnp.abs(votes - state.votes) / 2, 2), 1)
        return GroupingState(votes, state.flicker + own.rate * (change - state.flicker)), pooled

    def _half_cell(self, shape: tuple[int, ...]) -> int:
        return filters.block_side(shape, 2 * self.cells)

    def _sampled(self, plane: Array) -> Array:
        half = self._half_cell(plane.shape)
        return materialised(plane[::half, ::half])
