"""`init`, `step` and `scan`: the stages, checked and compiled."""

import functools
from typing import Any

import jax
from jax import Array, lax

from jaxbg._base import frames as pictures
from jaxbg._base import memory, ranges
from jaxbg._base.xla import compiled, owned
from jaxbg._driver.detector import Detection, Detector, State
from jaxbg._driver.stages import advance, empty_state, report


def init(detector: Detector, frame: Any) -> State:
    """Make the state for frames like this one. Nothing is learnt yet, so give it to `step` too.

    Args:
        detector: the settings, such as `jaxbg.presets.default()`.
        frame: an (H, W) or (H, W, channels) array of uint8, uint16, floats in [0, 1], or numbers in
            the range `detector.levels`. Three channels are RGB.

    Returns:
        The empty `State`.
    """
    frame = pictures.taken(frame, levels=detector.levels)
    ranges.check_stated(frame, detector.levels)
    shapes = jax.eval_shape(_init, detector, frame)
    memory.require_room(shapes, pictures.describe(frame.shape), detector.model.window)
    return _init(detector, frame)


def step(
    detector: Detector, state: State, frame: Any, learn: Any = True
) -> tuple[State, Detection]:
    """Classify one frame and learn from it.

    The old state stays valid, so the model is copied once. To avoid that, call this inside your
    own `jax.jit` and donate the state, or use `scan` or `stream`.

    Args:
        detector: the settings, such as `jaxbg.presets.default()`.
        state: what has been learnt, from `init`, `fit`, `load` or an earlier call.
        frame: an (H, W) or (H, W, channels) array of uint8, uint16, floats in [0, 1], or numbers in
            the range `detector.levels`. Three channels are RGB.
        learn: whether to learn: a flag, or an (H, W) array of flags.

    Returns:
        The new `State`, and the `Detection` of the frame `detector.delay` before this one.
    """
    return _step(detector, state, pictures.taken(frame, 0, detector.levels), owned(learn, bool))


def scan(
    detector: Detector, state: State, frames: Any, learn: Any = True
) -> tuple[State, Detection]:
    """Run `step` over a stack of frames, in one `lax.scan`.

    Args:
        detector: the settings, such as `jaxbg.presets.default()`.
        state: what has been learnt, from `init`, `fit`, `load` or an earlier call.
        frames: frames as for `step`, stacked on a leading axis.
        learn: whether to learn: a flag, or an (H, W) array of flags.

    Returns:
        The final `State`, and one `Detection` whose fields are stacked over time.
    """
    return _scan(detector, state, pictures.taken(frames, 1, detector.levels), owned(learn, bool))


@compiled
def _init(detector: Detector, frame: Array) -> State:
    is_followed = ranges.is_followed(frame, detector.levels)
    known = ranges.Range.start(is_followed)
    if is_followed:
        known = ranges.followed(known, ranges.probes(frame))[0]
    return empty_state(detector, known, frame)


@compiled
def _step(detector: Detector, state: State, frame: Array, learn: Array) -> tuple[State, Detection]:
    state, draft = advance(detector, state, frame, learn)
    return state, report(detector, state, draft, frame)


@compiled
def _scan(detector: Detector, state: State, frames: Array, learn: Array) -> tuple[State, Detection]:
    state, draft = lax.scan(functools.partial(advance, detector, learn=learn), state, frames)
    return state, report(detector, state, draft, frames)
