"""Which model suits each pixel of a scene, judged without labels (Pless et al., §3.1).

A model suits a pixel if it scores that pixel's own measurements below measurements from anywhere
else. The positive class of these curves is *background*, the reverse of a detection ROC.
"""

import functools
import itertools
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg import maps
from jaxbg._base import frames as pictures
from jaxbg._base.errors import JaxbgError
from jaxbg._base.xla import compiled
from jaxbg._driver import fitting
from jaxbg._driver.detector import Detector, State, at_working_size
from jaxbg._driver.stages import at_frame_size
from jaxbg.evaluation.curves import Curves, ScoreHistogram

Pixel = tuple[int, int]


class Suitability(NamedTuple):
    """How one model does on a clip.

    `area` is (H, W), and `curves` is by pixel (x, y). `maps` has the positives' `mean_deviation`,
    and whichever of `jaxbg.maps` the fitted model can give.
    """

    area: np.ndarray
    curves: dict[Pixel, Curves]
    maps: dict[str, np.ndarray]


def suitability(
    detector: Detector,
    frames: Iterable[Any],
    pixels: Sequence[Pixel] = (),
    draws: int = 128,
    seed: int = 0,
    *,
    others: Iterable[Iterable[Any]] = (),
) -> Suitability:
    """Fit the detector to the first half of the frames, and find every pixel's ROC area.

    The positives are up to `draws` of a pixel's own measurements, spread over the second half.
    The negatives are `draws` measurements from random places and times, shared equally between
    the whole clip and each of the `others`. The threshold, clean-up and update rule play no part.

    Args:
        detector: the settings, such as `jaxbg.presets.default()`.
        frames: frames that show only background.
        pixels: the (x, y) at which whole curves are wanted.
        draws: how many positives and negatives each pixel gets.
        seed: the seed of the negatives.
        others: the frames of other videos, of any size and length, with the same channels.

    Returns:
        A `Suitability`, with the areas, curves and maps.
    """
    frames = fitting.stacked(frames, detector.levels)
    half, history = len(frames) // 2, detector.features.history
    if half <= detector.warmup:
        needed = 2 * detector.warmup + 2
        raise JaxbgError(f"judging this model needs at least {needed} frames, not {len(frames)}")
    if draws < 1:
        raise JaxbgError(f"draws must be at least 1, not {draws}")
    height, width = frames.shape[1:3]
    for x, y in pixels:
        if not (0 <= x < width and 0 <= y < height):
            raise JaxbgError(f"pixel {x},{y} is outside the {width}x{height} frame")

    videos = [frames, *(_other_video(detector, frames, other) for other in others)]

    state = fitting.fit(detector, frames[:half])
    own = np.unique(np.linspace(half, len(frames) - history, draws).astype(np.int32))
    like = _measure(detector, state, frames[:history])
    measurements = itertools.chain(
        (_measure(detector, state, frames[first : first + history]) for first in own),
        _negatives(detector, state, videos, like, draws, seed),
    )
    scores = np.empty((len(own) + draws, height, width), np.float32)
    for position, measurement in enumerate(measurements):
        scores[position] = _score(detector, state, measurement)
    positives, negatives = jnp.asarray(scores[: len(own)]), jnp.asarray(scores[len(own) :])
    is_own = np.arange(len(scores)) < len(own)
    return Suitability(
        np.asarray(roc_area(positives, negatives)),
        {(x, y): ScoreHistogram.empty().add(-scores[:, y, x], is_own).curves() for x, y in pixels},
        {"mean_deviation": np.asarray(positives.mean(0))} | maps.available(detector, state),
    )


@compiled
def roc_area(positives: Array, negatives: Array) -> Array:
    """At each pixel, the chance that a positive scores below a negative. A tie counts half."""

    # A row at a time, so that its counts stay in the cache.
    def in_row(row: tuple[Array, Array]) -> Array:
        def count(wins: Array, positive: Array) -> tuple[Array, None]:
            return wins + jnp.sign(row[1] - positive), None

        return lax.scan(count, jnp.zeros_like(row[1]), row[0])[0].sum(0)

    wins = lax.map(in_row, (positives.swapaxes(0, 1), negatives.swapaxes(0, 1)))
    return 0.5 + wins / (2 * len(positives) * len(negatives))


def winners(results: Mapping[str, Suitability]) -> np.ndarray:
    """At each pixel, the position in `results` of the model with the largest area."""
    return np.argmax([result.area for result in results.values()], axis=0)


def ranking(
    results: Mapping[str, Suitability], pixels: Mapping[str, Pixel] | None = None
) -> list[dict[str, Any]]:
    """A row for each model, with the largest mean area first, and its areas at named pixels."""
    best = winners(results)
    rows: list[dict[str, Any]] = [
        {"model": name, "mean_area": float(area.mean()), "share_won": float(np.mean(best == i))}
        | {f"area_at_{label}": float(area[y, x]) for label, (x, y) in (pixels or {}).items()}
        for i, (name, (area, *_)) in enumerate(results.items())
    ]
    return sorted(rows, key=lambda row: -row["mean_area"])


def overall_ranking(rankings: Iterable[Sequence[Mapping[str, Any]]]) -> list[dict[str, Any]]:
    """One ranking from those of several videos, in which every video weighs the same."""
    rows: dict[str, list[Mapping[str, Any]]] = {}
    for row in itertools.chain.from_iterable(rankings):
        rows.setdefault(row["model"], []).append(row)
    means: list[dict[str, Any]] = [
        {"model": name}
        | {key: statistics.fmean(row[key] for row in own) for key in ("mean_area", "share_won")}
        for name, own in rows.items()
    ]
    return sorted(means, key=lambda row: -row["mean_area"])


def _other_video(detector: Detector, judged: np.ndarray, other: Iterable[Any]) -> np.ndarray:
    frames, needed = fitting.stacked(other, detector.levels), detector.features.history
    if len(frames) < needed:
        raise JaxbgError(f"each other video needs at least {needed} frames, not {len(frames)}")
    shapes = judged.shape[1:], frames.shape[1:]
    if len({pictures.layout(shape)[2] for shape in shapes}) > 1:
        kinds = " and ".join(map(pictures.describe, shapes))
        raise JaxbgError(f"the videos must have the same channels, but they are {kinds}")
    return frames


def _negatives(
    detector: Detector, state: State, videos: Sequence[np.ndarray], like: Any, draws: int, seed: int
) -> Iterator[Any]:
    """Measurements from random times and places in each video, shaped `like` the judged one's."""
    random, history = np.random.default_rng(seed), detector.features.history
    for position, video in enumerate(videos):
        count, size = len(range(position, draws, len(videos))), video.shape[1:3]
        firsts = random.integers(0, len(video) - history + 1, count)
        for first, roll in zip(firsts, random.integers(0, size, (count, 2)), strict=True):
            measurement = _measure(detector, state, video[first : first + history])
            yield jax.tree.map(functools.partial(_rolled, roll=roll, size=size), measurement, like)


def _rolled(leaf: Any, like: Any, roll: np.ndarray, size: tuple[int, ...]) -> Any:
    """A plane rolled by pixels of a frame of this `size`, and cut or tiled to the shape of `like`.

    Rolling a whole plane gives every pixel a random place, and keeps blocks in one piece. NumPy
    does it, so that no program is compiled for each pair of videos.
    """
    if np.ndim(leaf) < 2:
        return leaf
    for axis in (-2, -1):
        # A coarser plane moves by fewer of its own pixels, so that all show the same place.
        places = np.arange(like.shape[axis]) - roll[axis] * leaf.shape[axis] // size[axis]
        leaf = np.asarray(leaf).take(places, axis, mode="wrap")
    return leaf


@compiled
def _measure(detector: Detector, state: State, recent: Any) -> Any:
    """Frames of any video, measured in the range of levels that the state has."""
    return fitting.measure(detector, fitting.measurable(detector, state, recent), 0)


@compiled
def _score(detector: Detector, state: State, measurement: Any) -> Array:
    model = at_working_size(detector, state.frame_shape).model
    return at_frame_size(detector, state, model.score_image(state.model, measurement))
