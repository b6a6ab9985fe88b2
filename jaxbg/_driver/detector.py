"""A detector's settings, its state and its result."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from chex import ArrayTree
from jax import Array

from jaxbg._base import filters, ranges
from jaxbg._base import frames as pictures
from jaxbg._base.errors import JaxbgError
from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Part, static
from jaxbg._base.weights import is_weights
from jaxbg._driver.camera import view
from jaxbg.admission import Admission, Selective
from jaxbg.cleanup import Cleanup, Smoothing
from jaxbg.features.base import Features
from jaxbg.models.base import Model
from jaxbg.thresholds import RunningQuantile, Threshold


class Detector(Part):
    """Settings only; everything that is learnt lives in a `State`."""

    features: Features
    model: Model
    threshold: Threshold = dataclasses.field(default_factory=RunningQuantile)
    cleanup: Cleanup = dataclasses.field(default_factory=Smoothing)
    admission: Admission = dataclasses.field(default_factory=Selective)
    resolution: int | None = static(
        None, "work on frames shrunk by a whole factor to about this short side, px", low=8
    )
    levels: tuple[float, ...] = static((), "the frames' values for black and white, if stated")
    moving: bool = static(False, "follow a camera that pans, tilts or zooms")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.levels and not (len(self.levels) == 2 and self.levels[0] < self.levels[1]):
            raise JaxbgError(f"levels must be (low, high), not {self.levels}")

    @property
    def delay(self) -> int:
        """How many frames a result lags the frame that was given."""
        return self.features.delay

    @property
    def warmup(self) -> int:
        """The first frame whose result is `ready`, counted in frames given."""
        return self.features.history - 1 + self.model.warmup + self.threshold.warmup

    def factor(self, frame_shape: tuple[int, ...]) -> int:
        """How many times smaller than the frame the working size is."""
        return filters.block_side(frame_shape[:2], self.resolution) if self.resolution else 1


@exportable
class State(NamedTuple):
    """Everything learnt. `count` frames have been given, and `learnt` of them learnt from.

    `history` holds the latest pictures, as many as the next step needs and at least one.
    `range.levels` stand for black and white in uint16 frames, unless the detector states its own.
    The lengths of the arrays of `extent` are the frames' height, width and channels. `view` is
    where the camera points, if the detector is `moving`.
    """

    model: ArrayTree
    threshold: ArrayTree
    cleanup: ArrayTree
    admission: ArrayTree
    history: tuple[Array, ...]
    count: Array  # type: ignore[assignment]
    learnt: Array
    range: ranges.Range
    extent: tuple[Array, ...]
    view: Any = None

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return tuple(axis.shape[-1] for axis in self.extent)


@exportable
class Detection(NamedTuple):
    """The result for frame `index`, counted from 0. Until `ready`, the margin is negative.

    `score` is the model's, larger when less like background. `margin` is what remains after the
    threshold and clean-up, and `mask` is `margin > 0`. `motion` is the camera's since the frame
    before, as `camera_motion` gives it, or None unless the detector is `moving`.
    """

    score: Array
    margin: Array
    mask: Array
    index: Array  # type: ignore[assignment]
    ready: Array
    motion: Array | None = None


def unlearnt(
    detector: Detector, known: ranges.Range, picture: Array, frame_shape: tuple[int, ...]
) -> State:
    """The state for frames of this shape, whose first picture is this one."""
    detector = at_working_size(detector, frame_shape)
    recent = (picture,) * detector.features.history
    return State(
        model=detector.model.over_image(detector.model.init)(detector.features.measure(recent)),
        threshold=detector.threshold.init(picture.shape[1:]),
        cleanup=detector.cleanup.init(picture.shape[1:]),
        admission=detector.admission.init(picture),
        history=recent[1:] or recent,
        count=jnp.zeros((), jnp.int32),
        learnt=jnp.zeros((), jnp.int32),
        range=known,
        extent=tuple(jnp.zeros(size, bool) for size in pictures.layout(frame_shape)),
        view=view.start(picture, detector.delay) if detector.moving else None,
    )


def is_ready(detector: Detector, state: State) -> Array:
    learnt_enough = state.learnt >= detector.model.warmup + detector.threshold.warmup
    if detector.moving:
        learnt_enough &= state.view.lost == 0
    return learnt_enough & (state.count >= detector.features.history - 1)


def at_working_size(detector: Detector, frame_shape: tuple[int, ...]) -> Detector:
    """The detector with its per-pixel maps shrunk as its frames are."""

    def shrunk(path: Any, leaf: Array) -> Array:
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        is_shared = is_weights(leaf) or not jnp.ndim(leaf)
        if detector.moving and not is_shared:
            raise JaxbgError(f"{name} cannot be a map: a moving camera's pixels do not stay put")
        return leaf if is_shared else map_at_working_size(detector, frame_shape, name, leaf)

    return jax.tree.map_with_path(shrunk, detector, is_leaf=is_weights)


def map_at_working_size(
    detector: Detector, frame_shape: tuple[int, ...], name: str, plane: Array
) -> Array:
    factor, (height, width) = detector.factor(frame_shape), frame_shape[:2]
    if plane.shape == (-(-height // factor), -(-width // factor)):
        return plane
    if plane.shape != (height, width):
        raise JaxbgError(
            f"{name} must be one value or a map of the frame's shape {(height, width)}, "
            f"not {plane.shape}; an array of another shape needs a field of `weights`"
        )
    return filters.shrink(plane, factor)
