"""Mixtures of Gaussians or of flow constraints, by batch and streaming EM (Pless et al., §2.5)."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Setting, setting, static
from jaxbg._base.per_pixel import select
from jaxbg._base.xla import materialised
from jaxbg.models.algebra import Vector, least, position_of_least, total
from jaxbg.models.base import Model
from jaxbg.models.capabilities import (
    FitsInBatch,
    LearnsBackground,
    LearnsFlow,
    LearnsResidual,
    require,
)
from jaxbg.models.gaussian import Gaussian
from jaxbg.models.moments import Misfit, MomentModel, Moments, Running, centred, counted, next_gain
from jaxbg.models.sequence import learn_in_order

# Stands for the distance to a component that does not count, and for a weight of zero.
FAR, TINY = 1e12, 1e-12


@exportable
class MixtureState(NamedTuple):
    """The weights sum to 1, less what replaced components held. One of weight 0 is unused."""

    seen: Array
    weights: Vector
    components: tuple[Moments, ...]

    @classmethod
    def empty(cls, component: Moments, size: int) -> MixtureState:
        zero = jnp.zeros_like(component.mean[0])
        return cls(zero, (zero,) * size, (component,) * size)

    def blend(self, point: Vector, responsibilities: Vector, gain: Array) -> MixtureState:
        """Stepwise EM: the running statistics move by `gain` towards those of this point."""
        weights, components = [], []
        for old, moments, share in zip(
            self.weights, self.components, responsibilities, strict=True
        ):
            weights.append(old + gain * (share - old))
            components.append(moments.blend(point, gain * share / jnp.maximum(weights[-1], TINY)))
        return MixtureState(self.seen, tuple(weights), tuple(components))

    def restart(self, position: Array, moments: Moments, weight: Array) -> MixtureState:
        """Put a new component in one's place, or in none if `position` is negative."""
        return MixtureState(
            self.seen,
            tuple(select(position == k, weight, old) for k, old in enumerate(self.weights)),
            tuple(select(position == k, moments, old) for k, old in enumerate(self.components)),
        )

    def heaviest(self) -> Running:
        position = position_of_least(-weight for weight in self.weights)
        moments = jax.tree.map(lambda *each: lax.select_n(position, *each), *self.components)
        return Running(self.seen, moments)


class Mixture(Model[MixtureState], FitsInBatch, LearnsBackground, LearnsFlow, LearnsResidual):
    """Several of `component`, scored by the one that fits best or by the mixture's −log density.

    This is §2.5 of Pless et al.
    `fit` is batch EM. `update` is stepwise EM in constant memory: each measurement is shared out
    by its responsibilities, with the step n^−decay, or the component's `rate` if that is larger.
    """

    component: MomentModel = dataclasses.field(default_factory=Gaussian)
    decay: Setting = setting(0.8, "the step after n frames is n^−decay", low=0.5, high=1)
    novelty: Setting = setting(3.0, "σ from every component at which a new one starts", low=0)
    spread: Setting = setting(10.0, "a new component's standard deviation, levels", low=0)
    least_weight: Setting = setting(
        0.01, "a lighter component is not background, and may be replaced", low=0, high=0.1
    )
    trial: Setting = setting(100.0, "frames during which any component may be replaced", low=0)
    components: int = static(3, "components at each pixel", low=1, high=8)
    scoring: str = static(
        "nearest", "the best component's score, or −log density", choices=("nearest", "likelihood")
    )
    iterations: int = static(20, "rounds of batch EM in `fit`", low=0, high=10_000)

    def init(self, measurement: Any) -> MixtureState:
        return MixtureState.empty(self.component.init(measurement).moments, self.components)

    def score(self, state: MixtureState, measurement: Any) -> Array:
        misfits = self._misfits(state, self.component.point(measurement))
        if self.scoring == "likelihood":
            return _posterior(state.weights, misfits)[1]
        counted = [(weight > self.least_weight) | (state.seen == 0) for weight in state.weights]
        return least(jnp.where(c, m.score, FAR) for c, m in zip(counted, misfits, strict=True))

    def update(
        self, state: MixtureState, measurement: Any, learn: Array, tick: Array
    ) -> MixtureState:
        point = self.component.point(measurement)
        misfits = self._misfits(state, point)
        nearest = least(
            jnp.where(weight > 0, misfit.distance, FAR)
            for weight, misfit in zip(state.weights, misfits, strict=True)
        )
        lightest = least(state.weights)
        is_novel = (nearest > self.novelty**2) & (lightest <= self.least_weight)
        # Early components often share one mode, and must not keep a later mode from having its own.
        is_novel |= (nearest > 2 * self.novelty**2) & (state.seen < self.trial)
        replaced = jnp.where(learn & is_novel, position_of_least(state.weights), -1)
        shares = tuple(jnp.where(is_novel, 0, s) for s in _posterior(state.weights, misfits)[0])
        gain = next_gain((state.seen + 1) ** self.decay - 1, self.component.rate, learn)
        shares, replaced, gain = jax.tree.map(materialised, (shares, jnp.float32(replaced), gain))
        state = state.blend(point, shares, gain)._replace(seen=counted(state.seen, learn))
        return state.restart(replaced, self.component.seed(point, self.spread**2), gain)

    def fit(self, measurements: Any) -> MixtureState:
        """Batch EM, started from one streaming pass."""
        start = learn_in_order(self, measurements)
        # The terms are the same in every round, so an M step is one product of matrices.
        centre, offsets = centred(self.component.point(measurements))
        terms = materialised(jnp.stack(start.components[0].statistics(offsets)))
        # Taken from the stack, the points have its layout.
        points = tuple(terms[i] + middle[None] for i, middle in enumerate(centre))

        def improved(_: Array, state: MixtureState) -> MixtureState:
            shares = jnp.stack(_posterior(state.weights, self._misfits(state, points))[0])
            weights = shares.sum(1)
            sums = jnp.einsum("kt,jt->kj", shares, terms, precision=lax.Precision.HIGHEST)
            components = tuple(
                select(weight > 1e-6, old.refit(centre, list(row / jnp.maximum(weight, 1e-6))), old)
                for old, row, weight in zip(state.components, sums, weights, strict=True)
            )
            return MixtureState(state.seen, tuple(weights / len(points[0])), components)

        return lax.fori_loop(0, self.iterations, improved, start)

    def background(self, state: MixtureState, measurement: Any) -> Vector:
        return require(self.component, LearnsBackground).background(state.heaviest(), measurement)

    def flow(self, state: MixtureState) -> Vector:
        return require(self.component, LearnsFlow).flow(state.heaviest())

    def residual(self, state: MixtureState) -> Array:
        residuals = (self.component.residual(Running(state.seen, c)) for c in state.components)
        weighted = total(map(jnp.multiply, state.weights, residuals, strict=True))
        return weighted / jnp.maximum(total(state.weights), TINY)

    def _misfits(self, state: MixtureState, point: Vector) -> list[Misfit]:
        return [self.component.misfit(moments, point) for moments in state.components]


def _posterior(weights: Vector, misfits: list[Misfit]) -> tuple[Vector, Array]:
    """Each component's responsibility, and the mixture's −log density."""
    costs = [
        jnp.where(
            weight > 0,
            (misfit.distance + misfit.log_volume) / 2 - jnp.log(jnp.maximum(weight, TINY)),
            FAR,
        )
        for weight, misfit in zip(weights, misfits, strict=True)
    ]
    costs = [materialised(cost) for cost in costs]
    lowest = least(costs)
    odds = [jnp.exp(lowest - cost) for cost in costs]
    density = total(odds) / jnp.maximum(total(weights), TINY)
    return tuple(each / total(odds) for each in odds), lowest - jnp.log(density)
