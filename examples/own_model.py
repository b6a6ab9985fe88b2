"""A model of your own: a running median of each channel, and of the distance from it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

import jaxbg
from jaxbg.evaluation import metrics, scenes


class Medians(NamedTuple):
    colour: tuple[jax.Array, ...]
    distance: jax.Array


class RunningMedian(jaxbg.models.Model):
    step: float = jaxbg.setting(0.5, "how far a median moves in a frame, levels", low=0)
    noise: float = jaxbg.setting(6.0, "added to the usual distance, levels", low=0.1)

    def init(self, colour):
        return Medians(colour, jnp.zeros(()))

    def score(self, state, colour):
        return distance(state, colour) / (state.distance + self.noise)

    def update(self, state, colour, learn, tick):
        step = jnp.where(learn, self.step, 0)
        seen = Medians(colour, distance(state, colour))
        return jax.tree.map(lambda old, new: old + jnp.clip(new - old, -step, step), state, seen)

    def background(self, state, colour):
        return state.colour


def distance(state, colour):
    return sum(jnp.abs(level - usual) for level, usual in zip(colour, state.colour, strict=True))


detector = jaxbg.Detector(
    jaxbg.features.Colour(), RunningMedian(), jaxbg.thresholds.Fixed(level=6, relative=True)
)

scene = scenes.light_change(140, clean=60)
results = jaxbg.stream(detector, scene.frames())
f_measure = metrics.count((found.mask for found in results), scene.truths()).measures().f_measure
empty_yard = jaxbg.background(detector, results.state)
print(f"F is {f_measure:.2f}, and the background has the shape {empty_yard.shape}.")
