"""Pictures of what a detector has learnt, at the size of its frames."""

import contextlib
from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbg._base.errors import JaxbgError
from jaxbg._base.xla import compiled
from jaxbg._driver.detector import Detector, State, at_working_size
from jaxbg._driver.stages import at_frame_size
from jaxbg._driver.streaming import stream
from jaxbg.models.capabilities import LearnsBackground, LearnsFlow, LearnsResidual, require


@compiled
def background(detector: Detector, state: State) -> Array:
    """Picture the scene without its objects.

    Args:
        detector: the detector that made the state.
        state: what it has learnt.

    Returns:
        Floats in [0, 1]: (H, W) if the video is grey or the model sees only brightness, and else
        (H, W, 3).
    """
    own = at_working_size(detector, state.frame_shape)
    features, model = own.features, own.model
    measurement = features.measure(state.history[-1:] * features.history)
    channels = model.over_image(require(model, LearnsBackground).background)(
        state.model, measurement
    )
    channels = tuple(at_frame_size(detector, state, plane) for plane in channels)
    picture = jnp.stack(channels, -1) if len(channels) > 1 else channels[0]
    return jnp.clip(picture / 255, 0, 1)


@compiled
def flow(detector: Detector, state: State) -> Array:
    """Give each pixel's best-fitting flow (Pless et al., Fig. 2, left).

    Args:
        detector: the detector that made the state.
        state: what it has learnt.

    Returns:
        (H, W, 2), x then y, in pixels a frame.
    """
    model = at_working_size(detector, state.frame_shape).model
    planes = model.over_image(require(model, LearnsFlow).flow)(state.model)
    field = jnp.stack([at_frame_size(detector, state, plane) for plane in planes], -1)
    return detector.factor(state.frame_shape) * field


@compiled
def residual(detector: Detector, state: State) -> Array:
    """Give the mean squared error of the model's fit to what it learnt (Pless et al., Fig. 2).

    Args:
        detector: the detector that made the state.
        state: what it has learnt.

    Returns:
        (H, W), in levels².
    """
    model = at_working_size(detector, state.frame_shape).model
    plane = model.over_image(require(model, LearnsResidual).residual)(state.model)
    return at_frame_size(detector, state, plane)


@compiled
def threshold(detector: Detector, state: State) -> Array:
    """The score above which each pixel raises an alarm.

    For a score that is −log density, Mittal and Paragios's T (their Fig. 1) is exp(−threshold).

    Args:
        detector: the detector that made the state.
        state: what it has learnt.

    Returns:
        (H, W), in the score's units.
    """
    level = at_working_size(detector, state.frame_shape).threshold.current(state.threshold)
    return at_frame_size(detector, state, jnp.broadcast_to(level, state.history[-1].shape[1:]))


def mean_deviation(detector: Detector, state: State, frames: Iterable[Any]) -> np.ndarray:
    """Give each pixel's mean score with the model frozen (Pless et al., §3).

    Args:
        detector: the detector that made the state.
        state: what it has learnt.
        frames: the frames to score.

    Returns:
        (H, W), in the score's units.
    """
    total, count = np.zeros(state.frame_shape[:2]), 0
    for found in stream(detector, frames, state, learn=False):
        total += found.score
        count += 1
    if not count:
        raise JaxbgError("a mean deviation needs at least one frame")
    return (total / count).astype(np.float32)


def available(detector: Detector, state: State) -> dict[str, np.ndarray]:
    """Each of `background`, `flow`, `residual` and `threshold` that this detector can give."""
    maps = {}
    for make in (background, flow, residual, threshold):
        with contextlib.suppress(JaxbgError):
            maps[make.__name__] = np.asarray(make(detector, state))
    return maps
