"""Kernel bandwidths that follow the density of the samples (Mittal and Paragios, §2).

These are reference versions: all but `kth_nearest` compare every sample with every other.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbg.models.algebra import Vector, minus, squared_length
from jaxbg.models.colour_window import ColourWindow, colour_of
from jaxbg.models.mixture import FAR
from jaxbg.models.packing import Samples, unpack
from jaxbg.models.window import is_filled
from jaxbg.parts import Setting, setting, static


class VariableBandwidth(ColourWindow):
    """The score is −log f(m), f(m) = 1/n Σᵢ N(m − xᵢ; (hᵢ² + noise²) I), with hᵢ by `rule`:

    | `kth_nearest` | `scale` × the distance from m to its k-th nearest sample (balloon)           |
    | `breiman`     | `scale` × the distance from xᵢ to its k-th nearest other sample              |
    | `abramson`    | `scale` × `pilot` × √(g / f̃(xᵢ)): f̃ has bandwidth `pilot`, geometric mean g |
    """

    samples: int = static(16, "samples kept at each pixel", low=2, high=256)
    scale: Setting = setting(0.5, "multiplies every bandwidth", low=0)
    pilot: Setting = setting(8.0, "the pilot estimate's bandwidth, levels", low=0.1)
    rule: str = static(
        "kth_nearest", "what sets a bandwidth", choices=("kth_nearest", "breiman", "abramson")
    )
    neighbours: int = static(3, "k; a window that holds fewer uses its farthest", low=1, high=32)

    def score(self, state: Samples, measurement: Vector) -> Array:
        window = jax.tree.map(lambda *rings: jnp.concatenate(rings), *state.rings)
        colours, filled = colour_of(unpack(window, self.blocks(measurement))), is_filled(window)
        if self.rule == "abramson":
            squared = self._square_root_law(colours, filled)
        elif self.rule == "breiman":
            # A sample is its own nearest.
            squared = _kth_squared_distance(colours, colours, filled, self.neighbours + 1)
        else:
            squared = _kth_squared_distance(measurement, colours, filled, self.neighbours)
        variance = self.scale**2 * squared + self.noise**2
        distance = squared_length(minus(measurement, colours)) / variance
        logs = -(distance + len(measurement) * jnp.log(2 * math.pi * variance)) / 2
        count = jnp.maximum(state.filled, 1)
        return jnp.log(count) - jax.nn.logsumexp(jnp.where(filled, logs, -FAR))

    def _square_root_law(self, colours: Vector, filled: Array) -> Array:
        def add(pilot: Array, other: tuple[Vector, Array]) -> tuple[Array, None]:
            distance = squared_length(minus(colours, other[0])) / self.pilot**2
            return pilot + other[1] * jnp.exp(-distance / 2), None

        pilot = lax.scan(add, jnp.zeros_like(colours[0]), (colours, filled))[0]
        logs = jnp.log(jnp.where(filled, pilot, 1))
        return self.pilot**2 * jnp.exp(logs.sum() / jnp.maximum(filled.sum(), 1) - logs)


def _kth_squared_distance(points: Vector, colours: Vector, filled: Array, k: int) -> Array:
    def insert(nearest: Vector, other: tuple[Vector, Array]) -> tuple[Vector, None]:
        entering = jnp.where(other[1], squared_length(minus(points, other[0])), FAR)
        kept = []
        for held in nearest:
            kept.append(jnp.minimum(held, entering))
            entering = jnp.maximum(held, entering)
        return tuple(kept), None

    nearest = lax.scan(insert, (jnp.full_like(points[0], FAR),) * k, (colours, filled))[0]
    kth = jnp.zeros_like(points[0])
    for distance in nearest:
        kth = jnp.where(distance < FAR, distance, kth)
    return kth
