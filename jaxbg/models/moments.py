"""A mean and a covariance: the one update rule and batch estimate behind the parametric models."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Setting, setting
from jaxbg.models.algebra import Triangle, Vector, minus, outer, squared_length
from jaxbg.models.base import Model
from jaxbg.models.capabilities import FitsInBatch, LearnsResidual


@exportable
class Moments(NamedTuple):
    """`covariance` is empty, or ((σ²,),) for one variance that all entries share, or full."""

    mean: Vector
    covariance: Triangle

    @classmethod
    def at(cls, point: Vector, form: str, variance: Any = 0.0) -> Moments:
        """Centred on a point, with covariance variance · I in the form none, spherical or full."""
        size = {"none": 0, "spherical": 1, "full": len(point)}[form]
        covariance = tuple(
            tuple(jnp.zeros_like(entry) + float(i == j) * variance for j, entry in enumerate(row))
            for i, row in enumerate(outer(point[:size]))
        )
        return cls(point, covariance)

    def blend(self, point: Vector, gain: Array) -> Moments:
        """Welford's update, which gives the point this share of all the weight.

        μ' = μ + g d,    Σ' = (1 − g) (Σ + g d dᵀ),    d = x − μ with the old mean
        """
        offset = minus(point, self.mean)
        return Moments(
            tuple(mean + gain * entry for mean, entry in zip(self.mean, offset, strict=True)),
            jax.tree.map(
                lambda old, new: (1 - gain) * (old + gain * new),
                self.covariance,
                self._products(offset),
            ),
        )

    def statistics(self, offsets: Vector) -> list[Array]:
        """The terms whose means give moments of this form, for offsets from any centre."""
        return [*offsets, *jax.tree.leaves(self._products(offsets))]

    def refit(self, centre: Vector, means: Sequence[Array]) -> Moments:
        """Moments of this form, from the means of `statistics` about a centre that is near."""
        shift, layout = tuple(means[: len(centre)]), jax.tree.structure(self.covariance)
        products = jax.tree.unflatten(layout, means[len(centre) :])
        covariance = jax.tree.map(jnp.subtract, products, self._products(shift))
        return Moments(tuple(map(jnp.add, centre, shift, strict=True)), covariance)

    def _products(self, offset: Vector) -> Triangle:
        if len(self.covariance) == len(offset):
            return outer(offset)
        return ((squared_length(offset) / len(offset),),) if self.covariance else ()


@exportable
class Running(NamedTuple):
    """The moments of `seen` measurements."""

    seen: Array
    moments: Moments


class Misfit(NamedTuple):
    """A model's own score, its squared Mahalanobis distance, and log det(2πΣ)."""

    score: Array
    distance: Array
    log_volume: Array


def centred(points: Vector) -> tuple[Vector, Vector]:
    """The mean of points along a leading axis, and their offsets from it."""
    centre = tuple(entry.mean(0) for entry in points)
    return centre, minus(points, tuple(entry[None] for entry in centre))


def counted(count: Array, learn: Array) -> Array:
    return count + jnp.asarray(learn, count.dtype)


def next_gain(count: Array, rate: Array, learn: Array) -> Array:
    """A new measurement's share after `count` others: 1/n, but at least `rate`."""
    return jnp.where(learn, jnp.maximum(1 / (count + 1), rate), 0)


class MomentModel(Model[Running], FitsInBatch, LearnsResidual):
    """A model that follows from the moments of its measurements. It can be mixed: see `Mixture`."""

    rate: Setting = setting(
        0.005, "the least weight of a new frame; 0 never forgets", low=0, high=1
    )

    @abc.abstractmethod
    def seed(self, point: Vector, variance: Any = 0.0) -> Moments:
        """The moments of one point, widened by this variance."""

    @abc.abstractmethod
    def misfit(self, moments: Moments, point: Vector) -> Misfit: ...

    def point(self, measurement: Any) -> Vector:
        """The entries of a measurement that are modelled."""
        return tuple(measurement)

    def init(self, measurement: Any) -> Running:
        point = self.point(measurement)
        return Running(jnp.zeros_like(point[0]), self.seed(point))

    def score(self, state: Running, measurement: Any) -> Array:
        return self.misfit(state.moments, self.point(measurement)).score

    def update(self, state: Running, measurement: Any, learn: Array, tick: Array) -> Running:
        gain = next_gain(state.seen, self.rate, learn)
        return Running(
            counted(state.seen, learn), state.moments.blend(self.point(measurement), gain)
        )

    def fit(self, measurements: Any) -> Running:
        points = self.point(measurements)
        count, moments = self.init(jax.tree.map(lambda entry: entry[0], measurements))
        centre, offsets = centred(points)
        means = [term.mean(0) for term in moments.statistics(offsets)]
        return Running(count + len(points[0]), moments.refit(centre, means))
