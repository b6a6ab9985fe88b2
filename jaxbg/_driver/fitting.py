"""A state estimated from frames that show only background."""

import functools
import math
from collections import deque
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base import filters, memory, missing, ranges
from jaxbg._base import frames as pictures
from jaxbg._base.errors import JaxbgError
from jaxbg._base.per_pixel import map_planes
from jaxbg._base.xla import compiled
from jaxbg._driver.detector import Detector, State, at_working_size
from jaxbg._driver.stepping import init
from jaxbg._driver.streaming import stream
from jaxbg.admission import Admission
from jaxbg.models.base import ImageModel, Model
from jaxbg.models.capabilities import FitsInBatch, require

# The measurements of a whole clip are several times its size, so they are made a band at a time.
_BAND_BYTES = 400e6


def fit(detector: Detector, frames: Iterable[Any]) -> State:
    """Learn every pixel of every frame. The next frame given will have the index after theirs.

    A model with a batch estimate gets that, which needs all the frames in memory at once. Any
    other learns them in order, and so does a `moving` detector. The threshold learns from the
    model's scores on the same frames.

    Args:
        detector: the settings, such as `jaxbg.presets.default()`.
        frames: an iterable of frames that show only background.

    Returns:
        The `State` after them.
    """
    learner, start = detector.replace(admission=Admission()), None
    if isinstance(detector.model, FitsInBatch) and not detector.moving:
        frames = stacked(frames, detector.levels)
        if len(frames) >= detector.features.history:
            start = _opening(learner, frames)
            start = start._replace(model=_batch_estimate(learner, start, frames))
            learner = learner.replace(model=_Frozen(detector.model))
    results = stream(learner, frames, start, scores=False)
    deque(results, maxlen=0)
    state = results.state
    if state is None:
        raise JaxbgError("fit needs at least one frame")
    return state._replace(admission=detector.admission.init(state.history[-1]))


def stacked(frames: Iterable[Any], levels: tuple[float, ...] = ()) -> np.ndarray:
    """Frames as one array. They are copied as they come, because a camera may reuse its buffer."""
    if isinstance(frames, np.ndarray | jax.Array):
        return np.asarray(pictures.checked(frames, 1, levels) if len(frames) else frames)
    copies = [np.array(pictures.checked(frame, 0, levels)) for frame in frames]
    kinds = dict.fromkeys(f"{pictures.describe(copy.shape)} {copy.dtype}" for copy in copies)
    if len(kinds) > 1:
        raise JaxbgError(f"the frames must be alike, but they are {' and '.join(kinds)}")
    return np.array(copies)


def measure(
    detector: Detector, frames: Array, first: Any, top: Any = 0, rows: int | None = None
) -> Any:
    """The measurement of the `features.history` `measurable` frames from `first`, or these rows."""
    features, factor = (
        at_working_size(detector, frames.shape[1:]).features,
        detector.factor(frames.shape[1:]),
    )
    if rows is None or features.reach is None:
        recent = lax.dynamic_slice_in_dim(frames, first, features.history)
    else:
        # Only the rows within reach are read, or a clip's cost would grow with its square.
        height = math.ceil(frames.shape[1] / factor)
        span = min(rows + 2 * features.reach, height)
        start = jnp.clip(top - features.reach, 0, height - span)
        wanted = jnp.minimum(start * factor + jnp.arange(span * factor), frames.shape[1] - 1)
        recent = frames[first + jnp.arange(features.history)[:, None], wanted]
        features, top = _cut(features, start, span), top - start
    measurement = features.measure([features.picture(frame, factor) for frame in recent])
    return measurement if rows is None else _cut(measurement, top, rows)


def _cut[Tree](tree: Tree, top: Any, rows: int) -> Tree:
    """These rows of every plane. Past the bottom, its last row is repeated."""

    def rows_of(plane: Array) -> Array:
        return plane.take(top + jnp.arange(rows), filters.ROWS, mode="clip")

    return map_planes(rows_of, tree)


class _Frozen(ImageModel):
    """A model that has learnt all that it will."""

    model: Model

    @property
    def warmup(self) -> int:
        return 0

    def init(self, measurement: Any) -> Any:
        return self.model.over_image(self.model.init)(measurement)

    def score(self, state: Any, measurement: Any) -> Array:
        return self.model.score_image(state, measurement)

    def update(self, state: Any, measurement: Any, learn: Array, tick: Array) -> Any:
        return state


def _batch_estimate(detector: Detector, state: State, frames: np.ndarray) -> Any:
    clip = measurable(detector, state, jnp.asarray(frames))
    height, tile = state.history[-1].shape[1], detector.model.block_side
    size = len(frames) * memory.size_in_bytes(jax.eval_shape(measure, detector, clip, 0))
    tiles = math.ceil(height / tile)
    rows = tile * math.ceil(tiles / math.ceil(size / _BAND_BYTES))
    # Waiting for each band keeps the next from being allocated beside it.
    bands = [
        jax.block_until_ready(_fit_band(detector, clip, top, rows=rows))
        for top in range(0, height, rows)
    ]
    return jax.tree.map(
        lambda like, *parts: jnp.concatenate(parts, -2)[..., : like.shape[-2], :],
        state.model,
        *bands,
    )


def _opening(detector: Detector, frames: np.ndarray) -> State:
    """`init`, with the range of uint16 frames settled on as many of them as that takes."""
    state = init(detector, frames[0])
    for frame in frames:
        if state.range.pictures == 2:
            break
        state = state._replace(range=ranges.followed(state.range, ranges.probes(frame))[0])
    return state


@compiled
def measurable(detector: Detector, state: State, frames: Array) -> Array:
    """Frames in the standard range, with what is missing filled in as `step` fills it."""
    standard = ranges.standard(frames, detector.levels, state.range.levels)
    if not jnp.issubdtype(frames.dtype, jnp.floating):
        return standard

    def fill(last: Array, frame: Array) -> tuple[Array, Array]:
        picture = missing.filled(pictures.to_levels(frame), last)
        return picture, jnp.moveaxis(picture / 255, 0, -1).reshape(frame.shape)

    end = missing.filled(pictures.to_levels(standard[-1]))
    return lax.scan(fill, lax.scan(fill, end, standard, reverse=True)[0], standard)[1]


@functools.partial(compiled, static_argnames="rows")
def _fit_band(detector: Detector, frames: Array, top: int, rows: int) -> Any:
    """The model's state for these rows, fitted a tile at a time so that each stays in the cache."""
    model, tile = at_working_size(detector, frames.shape[1:]).model, detector.model.block_side

    firsts = jnp.arange(len(frames) - detector.features.history + 1)
    band = lax.map(lambda first: measure(detector, frames, first, top, rows), firsts)

    def fit_tile(start: Array) -> Any:
        own = _cut(model, top + start, tile)
        return own.over_image(require(own, FitsInBatch).fit)(_cut(band, start, tile))

    tiles = lax.map(fit_tile, jnp.arange(0, rows, tile))
    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf[..., 0, :], 0, -2), tiles)
