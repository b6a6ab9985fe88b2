"""Settings as coordinates in which 0 is the present value and 1 is a sizeable change."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbg._base import parts
from jaxbg._base.errors import JaxbgError, suggest
from jaxbg._base.weights import Weights
from jaxbg._driver.detector import Detector
from jaxbg.tuning import selection

# A map is a sum of grids with this many rows, so that a region moves together before its parts.
_MAP_ROWS = (4, 12, 36)
# Stands for a missing bound. Its square is still finite in float32.
_FAR = 1e15


class Axis(NamedTuple):
    """value = unit · sinh(origin + coordinate): linear near zero, logarithmic far from it."""

    unit: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, entry: parts.Entry, unbounded_unit: float) -> Axis:
        """`unbounded_unit` serves where neither the range nor the value suggests a scale."""
        low, high, size = entry.spec.low, entry.spec.high, float(np.abs(entry.value).mean())
        if low > 0:
            unit = low
        elif low == 0 and size > 0:
            unit = size / 4
        else:
            unit = min((high - low) / 4, 1.0) if math.isfinite(high - low) else unbounded_unit
        return cls(*map(jnp.float32, (unit, max(low, -_FAR), min(high, _FAR))))

    def origin(self, value: Array) -> Array:
        return jnp.arcsinh(value / self.unit)

    def moved(self, value: Array, coordinate: Any) -> Array:
        origin = self.origin(value)
        # Written as a change, so that a coordinate of 0 keeps the value to the last bit.
        moved = value + self.unit * (jnp.sinh(origin + coordinate) - jnp.sinh(origin))
        # Unlike `clip`, this keeps the whole gradient of a value that sits on its bound.
        return jnp.where(moved < self.low, self.low, jnp.where(moved > self.high, self.high, moved))

    def room(self, value: Array) -> tuple[float, float]:
        """The least and greatest coordinates that still change the value, or part of a map."""
        below, above = (self.origin(bound) - self.origin(value) for bound in (self.low, self.high))
        return float(below.min()), float(above.max())

    def reflected(self, position: Array) -> Array:
        """Mirrored in the bounds until it is between them. Clipping would end its gradient."""
        low, high = self.origin(self.low), self.origin(self.high)
        phase = (position - low) % (2 * (high - low))
        mirrored = high - jnp.abs(phase - (high - low))
        return jnp.where((low <= position) & (position <= high), position, mirrored)


def unconstrained(
    detector: Detector, settings: str | Iterable[str] | None = None
) -> tuple[dict[str, Any], Callable[[Mapping[str, Any]], Detector]]:
    """Settings as values that an optimiser may change freely, and the way back to a detector.

    A step of 1 is a sizeable change to any setting: about a factor of e, except near zero. A step
    past the end of a range is mirrored back into it, and a value that is not finite stands for
    the setting as it was given.

    Args:
        detector: where to start. It supplies the other settings.
        settings: dotted paths, or parts such as "cleanup". By default, all `float_settings`
            and weights. A field of weights has no range, and comes as a tuple of its arrays.

    Returns:
        The values by path, and a function from such values to a `Detector` whose settings are all
        in range. It works under `jit`, `grad` and `vmap`.
    """
    if settings is None:
        settings = selection.float_settings(detector) + selection.weight_fields(detector)
    entries = parts.settings(detector)
    start = {path: entries[path].value for path in selection.expand(detector, settings, True)}
    axes = {p: Axis.of(entries[p], 1.0) for p in start if entries[p].spec.kind == "setting"}
    start |= {path: axis.origin(start[path]) for path, axis in axes.items()}

    # As bare arrays, because an optimiser cannot take a module's functions.
    held = {path: Weights.of(start[path]) for path in start if path not in axes}
    start |= {path: weights.arrays for path, weights in held.items()}

    def setting(path: str, value: Any) -> Any:
        if path not in start:
            raise JaxbgError(f"'{path}' was not made unconstrained: {suggest(path, start)}")
        if path not in axes:
            return Weights(held[path].skeleton, value).tree
        position = jnp.asarray(value, jnp.float32)
        position = axes[path].reflected(jnp.where(jnp.isfinite(position), position, start[path]))
        return axes[path].moved(entries[path].value, position - start[path])

    def constrained(values: Mapping[str, Any]) -> Detector:
        return parts.replace(detector, {path: setting(path, values[path]) for path in values})

    return dict(start), constrained


class Move(NamedTuple):
    """A coordinate for each setting by path, and for those that are maps, grids to add to it."""

    shifts: dict[str, Array]
    grids: dict[str, list[Array]]

    @classmethod
    def none(cls, paths: Iterable[str], maps: Iterable[str], shape: tuple[int, ...]) -> Move:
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
