"""A clean-up that lets each pixel's surroundings, in space and in time, argue for or against it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg import imaging
from jaxbg.cleanup import Cleanup, Evidence
from jaxbg.parts import Setting, setting, static


class GroupingState(NamedTuple):
    """The last frame's votes at every other pixel, and how often each cell's votes change."""

    votes: Array
    flicker: Array
    previous: Array


class Grouping(Cleanup):
    """Pixels vote between -1 and 1. To the blurred votes are added, from a grid of cells:

    - the votes of a wider neighbourhood, which remove specks and mend weak parts;
    - a vote against places that flicker, as leaves, rain and glitter do and objects do not;
    - a vote for holes that foreground encloses.
    """

    softness: Setting = setting(1.0, "the margin at which a vote is half its largest", low=0.01)
    bias: Setting = setting(-0.1, "added to the pooled vote", low=-2, high=0.5)
    wide: Setting = setting(1.3, "weight of the wider neighbourhood", low=0, high=10)
    flicker: Setting = setting(2.0, "weight of flicker", low=0, high=20)
    fill: Setting = setting(0.25, "weight of enclosure", low=0, high=5)
    memory: Setting = setting(0.09, "weight of the last frame", low=0, high=5)
    sharp: Setting = setting(0.08, "weight of the pixel's own vote", low=0, high=5)
    rate: Setting = setting(0.02, "weight of a new frame in the flicker", low=0, high=1)
    cell: int = static(4, "side of a cell, px", low=2, high=64)
    blur: int = static(3, "radius of the binomial blur, px", low=0, high=32)
    close: int = static(2, "radius of the cracks that are closed, px", low=0, high=32)
    reach: int = static(3, "radius of the holes that are filled, cells", low=0, high=32)

    def init(self, shape: tuple[int, ...]) -> GroupingState:
        zeros = jnp.zeros(shape, jnp.float32)
        cells = imaging.shrink(zeros, self.cell)
        return GroupingState(self._sampled(zeros) - 1, cells, cells)

    def _sampled(self, plane: Array) -> Array:
        return plane[:: self.cell // 2, :: self.cell // 2]

    def apply(
        self, state: GroupingState, margin: Array, evidence: Evidence
    ) -> tuple[GroupingState, Array]:
        votes = margin / (jnp.abs(margin) + self.softness)
        near = imaging.blur(votes, self.blur)
        cells = imaging.shrink(near, self.cell)
        context = (
            self.wide * imaging.blur(cells, 2)
            - self.flicker * state.flicker
            + self.bias
            + self.memory * state.previous
        )
        coarse = cells + context
        enclosed = imaging.erode(imaging.dilate(coarse, self.reach), self.reach)
        context += self.fill * (enclosed - coarse) * jnp.clip(4 * enclosed, 0, 1)
        pooled = near + imaging.enlarge(context, self.cell, margin.shape)
        closed = imaging.erode(imaging.dilate(pooled, self.close), self.close) + self.sharp * votes
        sampled = jnp.clip(self._sampled(margin), -1, 1)
        change = imaging.blur(imaging.shrink(jnp.abs(sampled - state.votes) / 2, 2), 1)
        return GroupingState(
            sampled,
            state.flicker + self.rate * (change - state.flicker),
            imaging.blur(jnp.clip(coarse, -1, 1), 1),
        ), closed
