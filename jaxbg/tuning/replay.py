"""Running a detector over a clip, while caching what is needed to redo some of its decisions."""

import functools
import itertools
import math
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg import losses
from jaxbg._base import homography, memory
from jaxbg._base.prefetch import prefetch
from jaxbg._base.xla import compiled
from jaxbg._driver.camera import view
from jaxbg._driver.detector import Detector, State, at_working_size
from jaxbg._driver.stages import at_frame_size, decide, judge, observe, prepare, report
from jaxbg._driver.stepping import init
from jaxbg.evaluation.metrics import count, total
from jaxbg.evaluation.objects import count_objects, pooled
from jaxbg.evaluation.scoring import Score
from jaxbg.tuning.footage import Footage

_MOST_CACHED = 48
# Slopes fill most of a cache, and need no precision.
_SLOPE = np.dtype(np.float16)
# Frames that the detector may run ahead of the counting.
_AHEAD = 4


class Snapshot(NamedTuple):
    """What one frame's decision was made from: the state without its model, and the score.

    `excess` is the score less the threshold's level. `picture` is kept if the clean-up reads it.
    With `moving`, `score` and `picture` are on the canvas, and `excess` is on the frame.
    """

    state: State
    score: Array
    excess: Array
    picture: Array | None


class Cache(NamedTuple):
    """The snapshots and the truth of some labelled frames.

    `slopes` holds, by path, how far each `score` gains on its level for a unit step of a setting.
    `loss_arguments` holds what else the loss takes, by keyword and then by frame.
    """

    snapshots: Snapshot
    truth: Any
    weights: Any
    slopes: dict[str, Any]
    loss_arguments: dict[str, Any]


class Nudge(NamedTuple):
    """A detector in which one setting has taken a `step`."""

    detector: Detector
    step: float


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
        size = memory.size_in_bytes(snapshot) + slopes * snapshot.excess.size * _SLOPE.itemsize
        if objects:
            size += np.float32().nbytes * math.prod(footage.first.shape[:2])
        cached = max(1, min(budget // size, _MOST_CACHED, len(footage.fit)))
        self._cached, self._weights = footage.sample(cached, focus)
        self._blank = snapshot
        self._slopes: dict[str, Array] = {}
        truth = np.stack([footage.truth(index) for index in self._cached])
        arguments = {"weights": losses.object_weights(truth, footage.min_area)} if objects else {}
        # On the device now, so that all caches share them.
        self._truth, self._loss_arguments = jax.device_put((truth, arguments))

    def replay(self, detector: Detector, nudges: Mapping[str, Nudge] | None = None) -> Replay:
        """Count the hard mask's errors on both stretches, from the clip's first frame.

        Each of the `nudges` gives a slope, by scoring the cached frames against what `detector`
        has learnt. Later caches share that slope, until it is measured again.
        """
        footage, nudges = self.footage, nudges or {}
        snapshots = self._room_for(self._blank)
        slopes = {path: self._room_for(self._blank.score, _SLOPE) for path in nudges}
        scores = [Score(total([])), Score(total([]))]
        stretch_of = dict.fromkeys(footage.fit, 0) | dict.fromkeys(footage.validation, 1)
        run = self._run(detector, footage.last, nudges)
        for index, mask, snapshot, found in prefetch(run, _AHEAD):
            self._keep((snapshots, slopes), index, (snapshot, found))
            if (stretch := stretch_of.get(index)) is not None:
                scores[stretch] = self._added(scores[stretch], mask, footage.truth(index))
        fit, validation = scores
        self._slopes |= jax.device_put(slopes)
        cache = Cache(snapshots, self._truth, self._weights, self._slopes, self._loss_arguments)
        return Replay(fit, validation, jax.device_put(cache))

    def slope(self, nudge: Nudge, cache: Cache) -> Array:
        """A slope from a run of its own, which includes the change in what is learnt."""
        excess = self._room_for(self._blank.excess)
        for index, _, snapshot, _ in self._run(nudge.detector, self._cached[-1], {}):
            self._keep(excess, index, snapshot.excess)
        slope = _secant(excess, cache.snapshots.excess, nudge.step)
        if not nudge.detector.moving:
            return slope
        # Each run has a canvas of its own, so they are compared on the frame.
        return _on_canvas(slope, cache.snapshots.state.view.poses[-1 - nudge.detector.delay])

    def flat_slope(self) -> Array:
        return jnp.asarray(self._room_for(self._blank.excess, _SLOPE))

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
        self, detector: Detector, last: int, nudges: Mapping[str, Nudge]
    ) -> Generator[tuple[int, Array, Snapshot, dict[str, Array]]]:
        state = init(detector, self.footage.first)
        given = itertools.islice(self.footage.frames(), last + 1 + detector.delay)
        for index, (frame, learn) in enumerate(given, -detector.delay):
            wanted = nudges if index in self._cached else {}
            nudged = {path: _score(nudge.detector, state, frame) for path, nudge in wanted.items()}
            state, mask, snapshot = _advance(detector, state, frame, learn)
            slopes = {p: _secant(nudged[p], snapshot.score, nudges[p].step) for p in nudged}
            yield index, mask, snapshot, slopes

    def _room_for(self, shapes: Any, dtype: Any = None) -> Any:
        return jax.tree.map(
            lambda leaf: np.zeros((len(self._cached), *leaf.shape), dtype or leaf.dtype), shapes
        )

    def _keep(self, stacks: Any, index: int, values: Any) -> None:
        # A frame that stands for many may be cached more than once.
        for place in np.flatnonzero(np.equal(self._cached, index)):
            for stack, value in zip(*map(jax.tree.leaves, (stacks, values)), strict=True):
                stack[place] = value


@compiled
def _score(detector: Detector, state: State, frame: Any) -> Array:
    return observe(detector, prepare(detector, state, frame, jnp.array(True)), frame).score


@compiled
def _secant(there: Any, here: Array, step: float) -> Array:
    limit = float(np.finfo(_SLOPE).max)
    return jnp.clip((there - here) / step, -limit, limit).astype(_SLOPE)


@compiled
@jax.vmap
def _on_canvas(slope: Array, pose: Array) -> Array:
    return homography.pulled(jnp.float32(slope), homography.inverse(pose)).astype(_SLOPE)


@functools.partial(compiled, donate_argnums=1)
def _advance(
    detector: Detector, state: State, frame: Any, learn: Any
) -> tuple[State, Array, Snapshot]:
    state = prepare(detector, state, frame, jnp.asarray(learn))
    level = at_working_size(detector, frame.shape).threshold.current(state.threshold)
    light = state._replace(model=(), admission=(), history=())
    if detector.moving:
        light = light._replace(view=state.view._replace(keyframes=(), overlays=()))
    seen = observe(detector, state, frame)
    picture = seen.picture if detector.cleanup.reads_picture else None
    state, draft = judge(detector, state, frame, jnp.asarray(learn))
    score, excess = draft.found.score, draft.found.score - level
    if detector.moving:
        # The draft has left the canvas, where the decision is made.
        score, excess = seen.score, view.in_frame(light.view, seen.score - level, detector.delay)
    mask = report(detector, state, draft, frame).mask
    return state, mask, Snapshot(light, score, excess, picture)


@compiled
def _masks(detector: Detector, cache: Cache) -> Array:
    return margins(detector, cache._replace(slopes={}), {}, jnp.arange(len(cache.truth))) > 0


def excess_on_objects(cache: Cache) -> tuple[np.ndarray, np.ndarray]:
    """`Snapshot.excess` at the cached objects' pixels, and those pixels' weights."""
    weights, excess = jax.device_get((cache.loss_arguments["weights"], cache.snapshots.excess))
    frames, rows, columns = where = np.nonzero(weights)
    # Scores are at the working size.
    (height, width), (score_height, score_width) = weights.shape[1:], excess.shape[1:]
    at = frames, rows * score_height // height, columns * score_width // width
    return excess[at], weights[where]


def margins(detector: Detector, cache: Cache, shifts: dict[str, Array], frames: Array) -> Array:
    """The margins of these cached frames, decided again by `detector`.

    Scores follow the cache's slopes as far as `shifts` says.
    """

    @functools.partial(jax.checkpoint, prevent_cse=False)
    def redo(frame: Array) -> Array:
        (state, score, _, picture), slopes = jax.tree.map(
            lambda stack: stack[frame], (cache.snapshots, cache.slopes)
        )
        changes = [shifts[path] * slope.astype(score.dtype) for path, slope in slopes.items()]
        margin = decide(detector, state, sum(changes, score), picture)[1]
        return at_frame_size(detector, state, margin)

    return lax.map(redo, frames)
