"""Running a detector over a clip, while caching what is needed to redo some of its decisions."""

import functools
import itertools
import math
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg import losses
from jaxbg._base import memory
from jaxbg._base.prefetch import prefetch
from jaxbg._base.xla import compiled
from jaxbg._driver.detector import (
    Detector,
    State,
    advance,
    at_frame_size,
    at_working_size,
    decide,
    init,
    report,
)
from jaxbg.evaluation.metrics import count, total
from jaxbg.evaluation.objects import count_objects, pooled
from jaxbg.evaluation.scoring import Score
from jaxbg.tuning.footage import Footage

# A labelled frame is cached with those just before it, which clean-up in time needs.
CONTEXT = 3
MOST_WINDOWS = 48
# Frames that the detector may run ahead of the counting.
_AHEAD = 4


class Snapshot(NamedTuple):
    """What one frame's decision was made from: the state without its model, and the score.

    `excess` is the score less the threshold's level.
    """

    state: State
    score: Array
    excess: Array


class Cache(NamedTuple):
    """Snapshots by (window, frame), and the truth of each window's last frame.

    `slopes` holds, by path, how much each `excess` grows for a unit step along a setting.
    `loss_arguments` holds what else the loss takes, by keyword and then by window.
    """

    snapshots: Snapshot
    truth: Any
    weights: Any
    slopes: dict[str, Any]
    loss_arguments: dict[str, Any]


class Replay(NamedTuple):
    fit: Score
    validation: Score
    cache: Cache


class Player:
    """Runs detectors of one structure over one clip, and caches the same frames each time.

    Objects are counted and weighed only if `objects` is set, since that slows every run.
    """

    def __init__(
        self,
        footage: Footage,
        detector: Detector,
        slopes: int,
        budget: int,
        focus: float = 0,
        objects: bool = False,
    ) -> None:
        self.footage, self._objects = footage, objects
        state = jax.eval_shape(init, detector, footage.first)
        snapshot = jax.eval_shape(_advance, detector, state, footage.first, True)[2]
        size = CONTEXT * (
            memory.size_in_bytes(snapshot) + slopes * memory.size_in_bytes(snapshot.excess)
        )
        if objects:
            size += np.float32().nbytes * math.prod(footage.first.shape[:2])
        windows = max(1, min(budget // size, MOST_WINDOWS, len(footage.fit)))
        self._cached, self._weights = footage.sample(windows, focus)
        self._blank = snapshot
        truth = np.stack([footage.truth(index) for index in self._cached])
        arguments = {"weights": losses.object_weights(truth, footage.min_area)} if objects else {}
        # On the device now, so that all caches share them.
        self._truth, self._loss_arguments = jax.device_put((truth, arguments))

    def replay(self, detector: Detector) -> Replay:
        """Count the hard mask's errors on both stretches, from the clip's first frame."""
        footage = self.footage
        snapshots = self._room_for(self._blank)
        scores = [Score(total([])), Score(total([]))]
        stretch_of = dict.fromkeys(footage.fit, 0) | dict.fromkeys(footage.validation, 1)
        for index, mask, snapshot in prefetch(self._run(detector, footage.validation[-1]), _AHEAD):
            self._keep(snapshots, index, snapshot)
            if (stretch := stretch_of.get(index)) is not None:
                scores[stretch] = self._added(scores[stretch], mask, footage.truth(index))
        fit, validation = scores
        cache = Cache(snapshots, self._truth, self._weights, {}, self._loss_arguments)
        return Replay(fit, validation, jax.device_put(cache))

    def excess(self, detector: Detector) -> np.ndarray:
        """The cached frames' `Snapshot.excess` under another detector."""
        excess = self._room_for(self._blank.excess)
        for index, _, snapshot in self._run(detector, self._cached[-1]):
            self._keep(excess, index, snapshot.excess)
        return excess

    def rescore(self, detector: Detector, cache: Cache) -> Score:
        """Count on the cached frames alone, decided again with other direct settings."""
        score = Score(total([]))
        for mask, truth in zip(
            *jax.device_get((_masks(detector, cache), cache.truth)), strict=True
        ):
            score = self._added(score, mask, truth)
        return score

    def _added(self, score: Score, mask: Any, truth: np.ndarray) -> Score:
        objects = score.objects
        if self._objects:
            objects = pooled([objects, count_objects([mask], [truth], self.footage.min_area)])
        return Score(total([score.counts, count([mask], [truth])]), objects=objects)

    def _run(
        self, detector: Detector, last: int
    ) -> Generator[tuple[int, Array, Snapshot], None, None]:
        state = init(detector, self.footage.first)
        given = itertools.islice(self.footage.frames(), last + 1 + detector.delay)
        for index, (frame, learn) in enumerate(given, -detector.delay):
            state, mask, snapshot = _advance(detector, state, frame, learn)
            yield index, mask, snapshot

    def _room_for(self, shapes: Any) -> Any:
        windows = len(self._cached), CONTEXT
        return jax.tree.map(lambda leaf: np.zeros((*windows, *leaf.shape), leaf.dtype), shapes)

    def _keep(self, stacks: Any, index: int, values: Any) -> None:
        for window, last in enumerate(self._cached):
            if 0 <= last - index < CONTEXT:
                for stack, value in zip(*map(jax.tree.leaves, (stacks, values)), strict=True):
                    stack[window, CONTEXT - 1 - last + index] = value


@functools.partial(compiled, donate_argnums=1)
def _advance(
    detector: Detector, state: State, frame: Any, learn: Any
) -> tuple[State, Array, Snapshot]:
    level = at_working_size(detector, frame.shape).threshold.current(state.threshold)
    light = state._replace(model=(), admission=(), history=())
    state, draft = advance(detector, state, frame, jnp.asarray(learn))
    mask = report(detector, state, draft, frame).mask
    return state, mask, Snapshot(light, draft.found.score, draft.found.score - level)


@compiled
def _masks(detector: Detector, cache: Cache) -> Array:
    return margins(detector, cache._replace(slopes={}), {}, jnp.arange(len(cache.truth))) > 0


def excess_on_objects(cache: Cache) -> tuple[np.ndarray, np.ndarray]:
    """`Snapshot.excess` at the cached objects' pixels, and those pixels' weights."""
    weights, excess = jax.device_get((cache.loss_arguments["weights"], cache.snapshots.excess))
    windows, rows, columns = where = np.nonzero(weights)
    # Scores are at the working size.
    (height, width), (score_height, score_width) = weights.shape[1:], excess.shape[2:]
    at = windows, -1, rows * score_height // height, columns * score_width // width
    return excess[at], weights[where]


def margins(detector: Detector, cache: Cache, shifts: dict[str, Array], windows: Array) -> Array:
    """The margins of these windows' last frames, decided again by `detector`.

    Scores follow the cache's slopes as far as `shifts` says.
    """

    @functools.partial(jax.checkpoint, prevent_cse=False)
    def redo(window: Array) -> Array:
        snapshots, slopes = jax.tree.map(
            lambda stack: stack[window], (cache.snapshots, cache.slopes)
        )
        changes = [shifts[path] * slope for path, slope in slopes.items()]
        scores = sum(changes, snapshots.score)
        first = jax.tree.map(lambda stack: stack[0], snapshots.state)

        def decide_again(cleanup: Any, given: Sequence[Any]) -> tuple[Any, Array]:
            return decide(detector, given[0]._replace(cleanup=cleanup), given[1])

        _, margin = lax.scan(decide_again, first.cleanup, (snapshots.state, scores))
        return at_frame_size(detector, first, margin[-1])

    return lax.map(redo, windows)
