"""Kernel density over measurements that carry their uncertainty (Mittal and Paragios, §2)."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxbg._base.errors import JaxbgError
from jaxbg._base.parts import Setting, setting, static
from jaxbg.features.blocks import Block, Normal
from jaxbg.models.algebra import lesser, power_of_two
from jaxbg.models.capabilities import DrawsSamples, LearnsBackground
from jaxbg.models.packing import PackedWindow, Samples, unpack
from jaxbg.models.window import is_filled

type Blocks = Mapping[str, Block]
type Normals = dict[str, Normal]

# float32 exp underflows at -87. Kernels are lifted by _HEADROOM, and exponents past EXACT_UP_TO
# grow _FAR_SLOPE as fast, so scores stay ordered until the exponent reaches SATURATES_AT.
EXACT_UP_TO, SATURATES_AT = 40.0, 4136.0
_FAR_SLOPE, _HEADROOM = 1 / 256, 30.0
_LEAST_TOTAL = 1e-18
_BITS = 1 / math.log(2)


class KernelDensity(PackedWindow[Blocks], DrawsSamples, LearnsBackground):
    """The score is −log f(x), where f(x) = 1/n Σᵢ N(x − xᵢ; H) and H is block diagonal.

    This is Mittal and Paragios's estimate (their §2):

    | `estimator`    | H, before each block's bandwidth scales it |
    |----------------|--------------------------------------------|
    | `fixed`        | I                                          |
    | `balloon`      | 2 Σ(x)                                     |
    | `sample_point` | 2 Σ(xᵢ)                                    |
    | `hybrid`       | Σ(x) + Σ(xᵢ), Eq. 3                        |
    """

    chroma: Setting = setting(1.0, "bandwidth of the chroma block", low=0.01, high=100)
    intensity: Setting = setting(1.0, "bandwidth of the intensity block", low=0.01, high=100)
    flow: Setting = setting(1.0, "bandwidth of the flow block", low=0.01, high=100)
    edges: Setting = setting(1.0, "bandwidth of the edge block", low=0.01, high=100)
    estimator: str = static(
        "hybrid",
        "whose covariance shapes a kernel",
        choices=("fixed", "balloon", "sample_point", "hybrid"),
    )
    leave_out: bool = static(True, "score a drawn point without the kernel that it came from")

    def score(self, state: Samples, measurement: Blocks) -> Array:
        chex.assert_rank(jax.tree.leaves(measurement), 0)
        total = self._sum(state, measurement, normals_of(measurement), lambda position: True)
        return self._negative_log(total, state.filled, measurement)

    def draw(self, state: Samples, measurement: Blocks, choice: Array, normals: Array) -> Array:
        """The score of a point drawn from one kernel, or NaN if that slot is empty.

        `choice` is an integer that picks the slot, and `normals` are standard normal draws. The
        point keeps its parent's covariance, and with `leave_out` its parent is not in the sum.
        """
        parent = choice % self.samples
        sample = self.read(state.rings, parent)
        point, noise = {}, iter(normals)
        for name, normal in normals_of(unpack(sample, measurement)).items():
            offsets = _correlated(
                self._bandwidth(normal, normal), [next(noise) for _ in normal.mean]
            )
            moved = (m + getattr(self, name) * o for m, o in zip(normal.mean, offsets, strict=True))
            point[name] = normal._replace(mean=tuple(moved))
        skipped = parent if self.leave_out else -1
        total = self._sum(state, measurement, point, lambda position: position != skipped)
        score = self._negative_log(total, state.filled - int(self.leave_out), measurement)
        return jnp.where(is_filled(sample) & (state.filled > 1), score, jnp.nan)

    def background(self, state: Samples, measurement: Blocks) -> tuple[Array, ...]:
        """The mean colour of the samples."""
        if not {"chroma", "intensity"} & set(measurement):
            raise JaxbgError("a kernel density with no chroma or intensity learns no background")

        def levels(blocks: Blocks) -> tuple[Array, ...]:
            return blocks["chroma"][:3] if "chroma" in blocks else blocks["intensity"][:1]

        return self.average(state, measurement, levels)

    def _bandwidth(self, query: Normal, sample: Normal) -> tuple[Array, ...]:
        if self.estimator == "fixed":
            return tuple(map(jnp.float32, (1, 0, 1)[: len(query.covariance)]))
        first = sample if self.estimator == "sample_point" else query
        second = query if self.estimator == "balloon" else sample
        return tuple(map(jnp.add, first.covariance, second.covariance, strict=True))

    def _sum(
        self, state: Samples, like: Blocks, query: Normals, counts: Callable[[Array], Any]
    ) -> Array:
        # Exponents are in bits, for `power_of_two`.
        precision = {name: 0.5 * _BITS / getattr(self, name) ** 2 for name in query}
        near, most = EXACT_UP_TO * _BITS, SATURATES_AT * _BITS

        def kernel(sample: tuple[Array, ...], position: Array) -> Array:
            # The blocks' fractions go over one denominator, so that there is one division.
            numerator, determinant = jnp.float32(0), jnp.float32(1)
            for i, (name, stored) in enumerate(normals_of(unpack(sample, like)).items()):
                offset = tuple(map(jnp.subtract, query[name].mean, stored.mean, strict=True))
                above, below = mahalanobis(offset, self._bandwidth(query[name], stored))
                above = precision[name] * above
                numerator = numerator * below + above * determinant if i else above
                determinant = determinant * below
            reciprocal = 1 / determinant
            exponent = numerator * reciprocal
            far = _FAR_SLOPE * lesser(exponent, most) + (1 - _FAR_SLOPE) * near
            value = jnp.sqrt(reciprocal) * power_of_two(_HEADROOM * _BITS - lesser(exponent, far))
            return jnp.where(is_filled(sample) & counts(position), value, 0)

        return self.total(state.rings, kernel)

    def _negative_log(self, total: Array, count: Array, blocks: Blocks) -> Array:
        constant = sum(
            len(normal.mean) * jnp.log(math.sqrt(2 * math.pi) * getattr(self, name))
            for name, normal in normals_of(blocks).items()
        )
        return _HEADROOM + constant - jnp.log(total / jnp.maximum(count, 1) + _LEAST_TOTAL)


def normals_of(blocks: Blocks) -> Normals:
    return {name: block.normal() for name, block in blocks.items()}


def mahalanobis(offset: tuple[Array, ...], covariance: tuple[Array, ...]) -> tuple[Array, Array]:
    """The squared distance as a fraction whose denominator is the determinant."""
    if len(offset) == 1:
        return offset[0] ** 2, covariance[0]
    (x, y), (xx, xy, yy) = offset, covariance
    return x * (yy * x - 2 * xy * y) + xx * y * y, xx * yy - xy * xy


def _correlated(covariance: tuple[Array, ...], normals: list[Array]) -> tuple[Array, ...]:
    """Standard normal draws, given this covariance by its Cholesky factor."""
    first = jnp.sqrt(covariance[0])
    if len(normals) == 1:
        return (first * normals[0],)
    shared = covariance[1] / first
    own = jnp.sqrt(jnp.maximum(covariance[2] - shared**2, 1e-12))
    return first * normals[0], shared * normals[0] + own * normals[1]
