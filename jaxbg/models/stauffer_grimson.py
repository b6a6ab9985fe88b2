"""Stauffer and Grimson's online mixture of spherical Gaussians."""

import functools

import jax.numpy as jnp
from jax import Array

from jaxbg._base.parts import Setting, setting, static
from jaxbg._base.xla import materialised
from jaxbg.models.algebra import Vector, least, minus, position_of_least, squared_length, total
from jaxbg.models.base import Model
from jaxbg.models.capabilities import LearnsBackground
from jaxbg.models.mixture import FAR, TINY, MixtureState
from jaxbg.models.moments import Moments, counted, next_gain


class StaufferGrimson(Model[MixtureState, Vector], LearnsBackground):
    """The score is ‖m − μ‖² / σ² for each channel, to the nearest background component.

    This is Stauffer and Grimson's mixture (CVPR 1999).
    Components rank by weight / σ, and the background is the first of them that together weigh
    `background_weight`. A measurement moves the first that it matches, by α / weight. If it
    matches none, it replaces the last.
    """

    rate: Setting = setting(0.01, "α: the least weight of a new frame", low=0, high=1)
    background_weight: Setting = setting(0.9, "T: the background's share", low=0.01, high=1)
    match: Setting = setting(2.5, "σ within which a measurement matches a component", low=0)
    spread: Setting = setting(10.0, "a new component's standard deviation, levels", low=0)
    noise: Setting = setting(5.0, "its square is added to each variance, levels", low=0.01)
    components: int = static(3, "K: components at each pixel", low=1, high=8)

    @property
    def warmup(self) -> int:
        return 1

    def init(self, measurement: Vector) -> MixtureState:
        return MixtureState.empty(self._seed(measurement), self.components)

    def score(self, state: MixtureState, measurement: Vector) -> Array:
        ranks, scores = self._ranks(state), []
        enough = self.background_weight * total(state.weights)
        for rank, distance in zip(ranks, self._distances(state, measurement), strict=True):
            ahead = sum(
                jnp.where(other > rank, weight, 0)
                for other, weight in zip(ranks, state.weights, strict=True)
                if other is not rank
            )
            scores.append(jnp.where(ahead <= enough, distance, FAR))
        return least(scores)

    def update(
        self, state: MixtureState, measurement: Vector, learn: Array, tick: Array
    ) -> MixtureState:
        ranks, size = self._ranks(state), self.components
        distances = self._distances(state, measurement)
        matches = (
            jnp.where((distance < self.match**2) & (rank > 0), -rank, jnp.inf)
            for rank, distance in zip(ranks, distances, strict=True)
        )
        # Each plane of the state is updated from these two: k moves component k by `step`, and
        # K + k replaces it. `MixtureState.blend` would store every component's offsets as well.
        choice = materialised(jnp.int8(jnp.where(learn, position_of_least([*matches, *ranks]), -1)))
        learn = choice >= 0  # The same flags, in fewer bytes.
        gain = next_gain(state.seen, self.rate, learn)
        own = total(jnp.where(choice == k, weight, 0) for k, weight in enumerate(state.weights))
        step = materialised(gain / jnp.maximum(own + gain * (1 - own), TINY))

        weights, components = [], []
        for k, variance in enumerate(self._variances(state)):
            share, (mean, ((spread,),)) = jnp.where(choice == k, step, 0), state.components[k]
            mean = tuple(
                (1 - share) * old + share * new for old, new in zip(mean, measurement, strict=True)
            )
            spread = (1 - share) * (spread + share * distances[k] * variance)
            components.append(Moments(mean, ((spread,),)))
            weights.append(state.weights[k] + gain * (jnp.float32(choice == k) - state.weights[k]))
        state = MixtureState(counted(state.seen, learn), tuple(weights), tuple(components))
        return state.restart(choice - size, self._seed(measurement), gain)

    def background(self, state: MixtureState, measurement: Vector) -> Vector:
        return state.heaviest().moments.mean

    def _seed(self, measurement: Vector) -> Moments:
        return Moments.at(tuple(measurement), "spherical", self.spread**2)

    def _variances(self, state: MixtureState) -> list[Array]:
        return [moments.covariance[0][0] + self.noise**2 for moments in state.components]

    def _ranks(self, state: MixtureState) -> list[Array]:
        """(weight / σ)², times all the variances. XLA would store the result of a division."""
        variances = self._variances(state)
        return [
            functools.reduce(jnp.multiply, variances[:k] + variances[k + 1 :], weight * weight)
            for k, weight in enumerate(state.weights)
        ]

    def _distances(self, state: MixtureState, measurement: Vector) -> list[Array]:
        return [
            squared_length(minus(measurement, moments.mean)) / (len(measurement) * variance)
            for moments, variance in zip(state.components, self._variances(state), strict=True)
        ]
