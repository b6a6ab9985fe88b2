"""Small vectors and matrices as tuples of scalars, so that each entry stays a plane of its own."""

import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

type Vector = tuple[Array, ...]
# The lower triangle of a symmetric matrix: row i has i + 1 entries.
type Triangle = tuple[Vector, ...]


def total(terms: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def least(terms: Iterable[Array]) -> Array:
    return functools.reduce(jnp.minimum, terms)


def power_of_two(exponent: Array) -> Array:
    """2ˣ to three parts in a million, for |x| < 126. It takes half the time of `jnp.exp`."""
    whole = jnp.floor(exponent)
    x = exponent - whole
    fraction = 1 + x * (0.6930439 + x * (0.24128357 + x * (0.052239 + x * 0.01342773)))
    return fraction * lax.bitcast_convert_type(rounded(whole + 127) << 23, jnp.float32)


def rounded(value: Array) -> Array:
    """The nearest int32, for values from 0 to 2²². A cast also guards against overflow, slowly."""
    # From 2²³ up, a float has no fraction, and its low bits count in ones.
    return lax.bitcast_convert_type(value + 2**23, jnp.int32) & (2**23 - 1)


def lesser(first: Array, second: Array | float) -> Array:
    """`jnp.minimum`, but with a derivative that survives its arguments being rounded anew."""
    return jnp.where(first < second, first, second)


def minus(first: Vector, second: Vector) -> Vector:
    return tuple(a - b for a, b in zip(first, second, strict=True))


def squared_length(vector: Iterable[Array]) -> Array:
    return total(entry * entry for entry in vector)


def outer(vector: Vector) -> Triangle:
    return tuple(tuple(a * b for b in vector[: i + 1]) for i, a in enumerate(vector))


def position_of_least(values: Iterable[Array]) -> Array:
    """`argmin` without stacking. The first of equals wins."""
    best, *others = values
    position = jnp.zeros_like(best, jnp.int32)
    for i, value in enumerate(others, 1):
        position, best = jnp.where(value < best, i, position), jnp.minimum(value, best)
    return position


class Factors(NamedTuple):
    """L D Lᵀ: the rows of L without their unit diagonal, and the diagonal of D."""

    lower: Triangle
    pivots: Vector

    def innovations(self, vector: Vector) -> Vector:
        """L⁻¹ v: each entry less its least-squares prediction from the entries before it."""
        solved: list[Array] = []
        for row, entry in zip(self.lower, vector, strict=True):
            solved.append(
                functools.reduce(operator.sub, map(operator.mul, row, solved, strict=True), entry)
            )
        return tuple(solved)


def factorise(matrix: Triangle, ridge: Array) -> Factors:
    """The factors of a positive semi-definite matrix plus ridge · I."""
    factors = Factors((), ())
    for *beside, diagonal in matrix:
        scaled = factors.innovations(tuple(beside))
        row = tuple(entry / pivot for entry, pivot in zip(scaled, factors.pivots, strict=True))
        pivot = functools.reduce(
            operator.sub, map(operator.mul, row, scaled, strict=True), diagonal
        )
        # Only rounding can take it below zero.
        factors = Factors((*factors.lower, row), (*factors.pivots, jnp.maximum(pivot, 0) + ridge))
    return factors
