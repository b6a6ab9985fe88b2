"""What the network would read during an episode, with what it should answer."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import ndimage

from jaxbg import presets
from jaxbg._base import parts
from jaxbg._base.xla import compiled
from jaxbg._driver.detector import Detector, State, at_working_size
from jaxbg._driver.stages import advance, evidence, observe
from jaxbg._driver.stepping import init
from jaxbg.cleanup import Evidence, Learned
from jaxbg.cleanup.learned import LearnedState
from jaxbg.evaluation.labels import classes
from jaxbg.training.episodes import CHUNK, SIZE, Episode

# Clues are kept as whole numbers, in this many steps from 0 to 1.
STEPS = 127
# The weight of an ordinary pixel, and the area below which an object's pixels weigh more.
UNIT, _SMALL = 16, 250
# The least share of an object that must have changed for it to be scored.
_SHOWING = 0.25


class Example(NamedTuple):
    """`weights` are positive on foreground, negative on background, and 0 where not scored."""

    clues: Any
    weights: Any


class _Apprentice(Learned):
    """Gathers its clues, but leaves the decision to `prior`."""

    def judge(self, state: LearnedState, evidence: Evidence) -> tuple[LearnedState, Array]:
        state, _, opinion = self.clues(state, evidence)
        return state, opinion


def led_by_default() -> Detector:
    """`default`, keeping the clues that `accurate` would read."""
    detector = presets.default()
    return detector.replace(cleanup=_Apprentice(detector.cleanup, network={}))


def gather(
    detector: Detector, seeds: Iterable[tuple[int, ...]], draw: Callable[[tuple[int, ...]], Episode]
) -> Iterator[list[Example]]:
    """The examples of one episode for each seed, with the detector's own masks in the loop."""
    # An episode is a window on a larger frame, so cells keep their size and objects may fill it.
    detector = parts.replace(detector, {"admission.cells": SIZE[0] // 2, "admission.upheaval": 0.9})
    # One draws while the other detects.
    pool = ThreadPoolExecutor(2)
    try:
        yield from pool.map(lambda seed: _examples(detector, draw(seed)), seeds)
    finally:
        pool.shutdown(cancel_futures=True)


def _examples(detector: Detector, video: Episode) -> list[Example]:
    state, seen = init(detector, video.frames[0]), []
    for frames in video.frames.reshape(-1, CHUNK, *video.frames.shape[1:]):
        state, found = _chunk(detector, state, frames)
        seen.append(found)
    return labelled(seen[1:], video.labels[CHUNK::CHUNK])


def labelled(readings: Sequence[Any], truth: Iterable[np.ndarray]) -> list[Example]:
    """Each `reading` with its labels, unless that leaves the network nothing to decide."""
    examples = [
        Example(clues, _weights(labels, changed) * allowed)
        for (clues, changed, allowed), labels in zip(jax.device_get(readings), truth, strict=True)
    ]
    return [example for example in examples if example.weights.any()]


def reading(detector: Detector, state: State, score: Array, picture: Array) -> tuple[Array, ...]:
    """The clues that a `Learned` clean-up would read, what has changed, and where it may mark."""
    detector = at_working_size(detector, state.frame_shape)
    assert isinstance(detector.cleanup, Learned)
    given = evidence(detector, state, score, picture)
    clues = detector.cleanup.clues(state.cleanup, given)[1].clip(-1, 1)
    changed, allowed = detector.cleanup.change(given) > 0, detector.cleanup.limit(given) > 0
    return jnp.round(STEPS * clues).astype(jnp.int8), changed, allowed


@functools.partial(compiled, donate_argnums=1)
def _chunk(detector: Detector, state: State, frames: Any) -> tuple[State, Any]:
    """The state after these frames, and the `reading` of the first."""

    def step(state: State, frame: Array) -> tuple[State, None]:
        return advance(detector, state, frame, jnp.array(True))[0], None

    seen = observe(detector, state, frames[0])
    return lax.scan(step, state, frames)[0], reading(detector, state, seen.score, seen.picture)


def _weights(labels: np.ndarray, changed: np.ndarray) -> np.ndarray:
    foreground, background = classes(labels, labels.shape)
    objects = ndimage.label(foreground)[0]
    areas = np.bincount(objects.ravel())
    emphasis = np.sqrt(_SMALL / areas.clip(25, _SMALL))
    # To ask for an object that does not show is to teach guessing.
    emphasis *= np.bincount(objects[changed], minlength=len(areas)) > _SHOWING * areas
    return (UNIT * (foreground * emphasis[objects] - background)).astype(np.int8)


def batch(
    examples: Sequence[Example], count: int, side: int, random: np.random.Generator
) -> Example:
    """Random squares of `side` pixels. Of two tries, the one with more to decide is taken."""

    def crop() -> Example:
        clues, weights = examples[int(random.integers(len(examples)))]
        top, left = (random.integers((length - side) // 2 + 1) for length in weights.shape)
        return Example(
            clues[top : top + side // 2, left : left + side // 2],
            weights[2 * top : 2 * top + side, 2 * left : 2 * left + side],
        )

    crops = [
        max(crop(), crop(), key=lambda each: np.count_nonzero(each.weights)) for _ in range(count)
    ]
    return Example(*map(np.stack, zip(*crops, strict=True)))
