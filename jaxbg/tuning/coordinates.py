"""Settings as coordinates in which 0 is the present value and 1 is a sizeable change."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbg._base import parts
from jaxbg._driver.detector import Detector

# A map is a sum of grids with this many rows, so that a region moves together before its parts.
_MAP_ROWS = (4, 12, 36)


class Axis(NamedTuple):
    """value = unit · sinh(origin + coordinate): linear near zero, logarithmic far from it."""

    unit: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, entry: parts.Entry, unbounded_unit: float) -> "Axis":
        """`unbounded_unit` serves where neither the range nor the value suggests a scale."""
        low, high, size = entry.spec.low, entry.spec.high, float(np.abs(entry.value).mean())
        if low > 0:
            unit = low
        elif low == 0 and size > 0:
            unit = size / 4
        else:
            unit = min((high - low) / 4, 1.0) if math.isfinite(high - low) else unbounded_unit
        return cls(*map(jnp.float32, (unit, low, high)))

    def moved(self, value: Array, coordinate: Any) -> Array:
        origin = jnp.arcsinh(value / self.unit)
        # Written as a change, so that a coordinate of 0 keeps the value to the last bit.
        moved = value + self.unit * (jnp.sinh(origin + coordinate) - jnp.sinh(origin))
        # Unlike `clip`, this keeps the whole gradient of a value that sits on its bound.
        return jnp.where(moved < self.low, self.low, jnp.where(moved > self.high, self.high, moved))

    def room(self, value: Array) -> tuple[float, float]:
        """The least and greatest coordinates that still change the value, or part of a map."""
        origin = jnp.arcsinh(value / self.unit)
        below, above = (jnp.arcsinh(bound / self.unit) - origin for bound in (self.low, self.high))
        return float(below.min()), float(above.max())


class Move(NamedTuple):
    """A coordinate for each setting by path, and for those that are maps, grids to add to it."""

    shifts: dict[str, Array]
    grids: dict[str, list[Array]]

    @classmethod
    def none(cls, paths: Iterable[str], maps: Iterable[str], shape: tuple[int, ...]) -> "Move":
        height, width = shape[:2]
        sizes = [(rows, math.ceil(rows * width / height)) for rows in _MAP_ROWS]
        return cls(
            {path: jnp.float32(0) for path in paths},
            {path: [jnp.zeros(size, jnp.float32) for size in sizes] for path in maps},
        )

    def applied(
        self, detector: Detector, axes: Mapping[str, Axis], shape: tuple[int, ...]
    ) -> Detector:
        entries, changes = parts.settings(detector), {}
        for path, shift in self.shifts.items():
            value = entries[path].value
            size = value.shape or shape[:2]
            layers = [jax.image.resize(grid, size, "linear") for grid in self.grids.get(path, [])]
            changes[path] = axes[path].moved(value, sum(layers, shift))
        return parts.replace(detector, changes)
