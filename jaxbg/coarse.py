"""Clean-up and admission on a coarse grid, for models that cost less than the full ones would."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxbg import imaging
from jaxbg.admission import Selective
from jaxbg.cleanup import Cleanup, Evidence
from jaxbg.parts import Setting, setting, static


def _cell(shape: tuple[int, ...], cells: int) -> int:
    return max(1, round(min(shape[-2:]) / cells))


class CoarseSmoothing(Cleanup):
    """Votes between -1 and 1 are pooled on a grid, and a pixel's own vote sharpens the result."""

    softness: Setting = setting(0.3, "the margin at which a vote is half its largest", low=1e-3)
    bias: Setting = setting(0.15, "added to the pooled vote", low=-1, high=0.45)
    detail: Setting = setting(0.2, "weight of a pixel's own vote", low=0, high=1)
    cells: int = static(60, "cells along the frame's short side", low=1)
    blur: int = static(1, "radius of the binomial blur, cells", low=0, high=32)

    def apply(self, state: Any, margin: Array, evidence: Evidence) -> tuple[Any, Array]:
        cell = _cell(margin.shape, self.cells)
        votes = margin / (jnp.abs(margin) + self.softness)
        pooled = imaging.blur(imaging.shrink(votes, cell), self.blur)
        pooled = imaging.enlarge(pooled, cell, margin.shape)
        return state, pooled + self.detail * (votes - pooled) + self.bias


class CoarseSelective(Selective):
    """`Selective`, deciding for whole cells from one pixel of each. Radii count cells."""

    cells: int = static(60, "cells along the frame's short side", low=1)

    def init(self, picture: Array) -> Any:
        return super().init(self._sampled(picture))

    def admit(self, state: Any, margin: Array, alarms: Array, picture: Array) -> tuple[Any, Array]:
        cell, (height, width) = _cell(margin.shape, self.cells), margin.shape
        state, admitted = super().admit(state, *map(self._sampled, (margin, alarms, picture)))
        rows = imaging.materialised(jnp.repeat(jnp.float32(admitted), cell, imaging.COLUMNS))
        return state, jnp.repeat(rows, cell, imaging.ROWS)[:height, :width] > 0

    def _sampled(self, planes: Array) -> Array:
        cell = _cell(planes.shape, self.cells)
        return imaging.materialised(planes[..., ::cell, ::cell])
