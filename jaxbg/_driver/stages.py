"""The stages of the one step that drives every preset.

frame -> view -> features -> model.score -> threshold -> clean-up -> Detection
                             model.update <-------- admission --------'
"""

from typing import NamedTuple

import chex
import jax.numpy as jnp
from chex import ArrayTree
from jax import Array, lax

from jaxbg._base import filters, missing, ranges
from jaxbg._base import frames as pictures
from jaxbg._base.errors import JaxbgError
from jaxbg._base.per_pixel import select
from jaxbg._base.xla import after, materialised
from jaxbg._driver.camera import canvas, view
from jaxbg._driver.detector import (
    Detection,
    Detector,
    State,
    at_working_size,
    is_ready,
    map_at_working_size,
    unlearnt,
)
from jaxbg.cleanup import Evidence
from jaxbg.thresholds import ScoredFrame


class Observation(NamedTuple):
    """The first stage of a step. `seen` is false where the frame was not finite.

    `picture` is the one that was scored, and `raw` is the newest before it was steadied.
    """

    history: tuple[Array, ...]
    measurement: ArrayTree
    score: Array
    picture: Array
    seen: Array
    raw: Array


class Draft(NamedTuple):
    """A result at the working size, the brightness of its picture, and its frame's range."""

    found: Detection
    brightness: Array
    levels: Array


def prepare(detector: Detector, state: State, frame: Array, learn: Array) -> State:
    """The state as the frame must find it: with its range known, and its view on the canvas."""
    if pictures.layout(frame.shape) != state.frame_shape:
        raise JaxbgError(
            f"the frame is {pictures.describe(frame.shape)}, "
            f"but the state is for {pictures.describe(state.frame_shape)} frames"
        )
    if ranges.is_followed(frame, detector.levels):
        state = _with_range(detector, state, frame, learn.any())
    if detector.moving:
        picture = _whole_picture(detector, state.range, frame)
        state = canvas.followed(detector, state, picture, learn.any())
    return state


def observe(detector: Detector, state: State, frame: Array) -> Observation:
    """Measure a frame and score it."""
    detector = at_working_size(detector, frame.shape)
    picture, seen = _picture(detector, state.range, frame), jnp.array(True)
    if may_be_missing := jnp.issubdtype(frame.dtype, jnp.floating):
        seen = missing.seen_in(picture)
        picture = missing.filled(picture, None if detector.moving else state.history[-1])
    raw = picture
    if detector.moving:
        raw = view.on_canvas(state.view, picture)
        picture = view.steadied(state.view, raw)
        seen = view.on_canvas(state.view, jnp.float32(seen)) > 0.5 if may_be_missing else seen
    recent = (*state.history, picture)
    measurement = detector.features.measure(recent[-detector.features.history :])
    score = materialised(detector.model.score_image(state.model, measurement))
    chex.assert_shape(score, picture.shape[1:])
    if seen.ndim:
        score = missing.borrowed(score, seen, detector.threshold.current(state.threshold))
    return Observation(recent[1:], measurement, score, recent[-1 - detector.delay], seen, raw)


def _with_range(detector: Detector, state: State, frame: Array, learn: Array) -> State:
    """What was learnt before the range was known is of no use."""
    known, is_new = ranges.followed(state.range, ranges.probes(frame))
    return lax.cond(
        is_new & learn,
        lambda: empty_state(detector, known, frame)._replace(count=state.count),
        lambda: state._replace(range=select(learn, known, state.range)),
    )


def _whole_picture(detector: Detector, known: ranges.Range, frame: Array) -> Array:
    picture = _picture(at_working_size(detector, frame.shape), known, frame)
    return missing.filled(picture) if jnp.issubdtype(frame.dtype, jnp.floating) else picture


def _picture(detector: Detector, known: ranges.Range, frame: Array) -> Array:
    frame = ranges.standard(frame, detector.levels, known.levels)
    return detector.features.picture(frame, detector.factor(frame.shape))


def decide(
    detector: Detector, state: State, score: Array, picture: Array | None
) -> tuple[ArrayTree, Array]:
    """Threshold and clean up: the clean-up's new state, and the margin at the working size.

    It does not read `state.model`.
    """
    detector = at_working_size(detector, state.frame_shape)
    ready = is_ready(detector, state)
    given = evidence(detector, state, score, picture)
    cleanup, margin = detector.cleanup.judge(state.cleanup, given)
    margin = canvas.if_known(detector, state, jnp.where(ready, margin, -1))
    return select(ready, cleanup, state.cleanup), margin


def evidence(detector: Detector, state: State, score: Array, picture: Array | None) -> Evidence:
    """What the clean-up is given. The detector must be `at_working_size`."""
    threshold = detector.threshold
    return Evidence(
        canvas.if_known(detector, state, threshold.margin(state.threshold, score)),
        threshold.current(state.threshold),
        picture if detector.cleanup.reads_picture else None,
    )


def report(detector: Detector, state: State, draft: Draft, frames: Array) -> Detection:
    """A result, or a stack of them, at the frames' own size. A stack is quicker than a loop."""
    found, factor = draft.found, detector.factor(state.frame_shape)
    if factor == 1:
        return found
    score, margin = (
        filters.enlarge(plane, factor, state.frame_shape[:2])
        for plane in (found.score, found.margin)
    )
    # A delayed result belongs to an earlier frame than the one at hand.
    if not detector.delay:
        frames = frames.reshape(*found.ready.shape, *state.frame_shape)
        guide = pictures.full_brightness(ranges.standard(frames, detector.levels, draft.levels))
        if jnp.issubdtype(frames.dtype, jnp.floating):
            around = filters.repeat(draft.brightness, factor, guide.shape)
            guide = jnp.where(jnp.isnan(guide), around, guide)
        margin = detector.cleanup.enlarged(found.margin, draft.brightness, guide, factor)
    return found._replace(score=score, margin=margin, mask=margin > 0)


def absorb(
    detector: Detector, state: State, observation: Observation, margin: Array, learn: Array
) -> State:
    """Learn what may be learnt of an observation, and count its frame."""
    detector = at_working_size(detector, state.frame_shape)
    history, measurement, score, picture, seen, raw = observation
    if learn.ndim:
        frozen = map_at_working_size(detector, state.frame_shape, "learn", jnp.float32(~learn))
        learn = (view.on_canvas(state.view, frozen) if detector.moving else frozen) == 0
    if detector.moving:
        learn &= canvas.in_view(detector, state)
    # Until the history holds real frames, motion and time derivatives are not real either.
    learn &= state.count >= detector.features.history - 1
    may_age = (detector.admission.on_grid(learn) if learn.ndim else learn) & seen.any()
    learn &= seen
    alarms = canvas.if_known(detector, state, detector.threshold.margin(state.threshold, score))
    admission, admitted = detector.admission.admit(state.admission, margin, alarms, picture)
    admitted &= learn
    age = state.view.ground.age if detector.moving else state.learnt
    model, is_telling = detector.model, admitted & (age >= detector.model.warmup)
    scored = ScoredFrame(score, is_telling, state.learnt, model, state.model, measurement)
    threshold = detector.threshold.update(state.threshold, scored)
    admitted = after((score, threshold), admitted)
    if detector.moving:
        state = state._replace(view=view.learnt(state.view, raw, history[-1], admitted, learn))
    return state._replace(
        model=model.over_image(model.update)(state.model, measurement, admitted, state.learnt),
        threshold=threshold,
        cleanup=detector.cleanup.update(state.cleanup, picture, admitted),
        admission=select(may_age, admission, state.admission),
        history=history,
        count=state.count + 1,
        learnt=state.learnt + learn.any().astype(jnp.int32),
    )


def advance(detector: Detector, state: State, frame: Array, learn: Array) -> tuple[State, Draft]:
    """`step` without its checks and its `jit`, and with the result still at the working size."""
    return judge(detector, prepare(detector, state, frame, learn), frame, learn)


def judge(detector: Detector, state: State, frame: Array, learn: Array) -> tuple[State, Draft]:
    """The stages after `prepare`."""
    observation = observe(detector, state, frame)
    cleanup, margin = decide(detector, state, observation.score, observation.picture)
    index, ready = state.count - detector.delay, is_ready(detector, state)
    found = Detection(observation.score, margin, margin > 0, index, ready)
    picture = observation.picture
    if detector.moving:
        found, picture = (
            _in_frame(detector, state, found),
            _whole_picture(detector, state.range, frame),
        )
    draft = Draft(found, pictures.brightness(picture), state.range.levels)
    return absorb(detector, state._replace(cleanup=cleanup), observation, margin, learn), draft


def _in_frame(detector: Detector, state: State, found: Detection) -> Detection:
    """A result on the canvas, as one on the pixels of its own frame."""
    sight, delay = state.view, detector.delay
    score, margin = (view.in_frame(sight, plane, delay) for plane in (found.score, found.margin))
    margin = view.if_covered(sight, margin, delay)
    motion = view.motion(sight, delay, detector.factor(state.frame_shape))
    return found._replace(score=score, margin=margin, mask=margin > 0, motion=motion)


def at_frame_size(detector: Detector, state: State, plane: Array) -> Array:
    """A plane of the state's, on the pixels of the latest result."""
    if detector.moving:
        plane = view.in_frame(state.view, plane, detector.delay)
    return filters.enlarge(plane, detector.factor(state.frame_shape), state.frame_shape[:2])


def empty_state(detector: Detector, known: ranges.Range, frame: Array) -> State:
    return unlearnt(detector, known, _whole_picture(detector, known, frame), frame.shape)
