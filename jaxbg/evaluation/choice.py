"""Which model suits each pixel of a scene, judged without labels (Pless et al., §3.1).

A model suits a pixel if it scores that pixel's own measurements below measurements from anywhere
else. The positive class of these curves is *background*, the reverse of a detection ROC.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg import maps
from jaxbg._base.errors import JaxbgError
from jaxbg._base.xla import compiled
from jaxbg._driver import fitting
from jaxbg._driver.detector import Detector, State, at_frame_size, at_working_size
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
) -> Suitability:
    """Fit the detector to the first half of the frames, and find every pixel's ROC area.

    The positives are up to `draws` of a pixel's own measurements, spread over the second half.
    The negatives are `draws` measurements from random places and times in the whole clip.

    Args:
        detector: the settings, such as `jaxbg.presets.default()`.
        frames: frames that show only background.
        pixels: the (x, y) at which whole curves are wanted.
        draws: how many positives and negatives each pixel gets.
        seed: the seed of the negatives.

    Returns:
        A `Suitability`, with the areas, curves and maps.
    """
    frames = fitting.stacked(frames)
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

    state, last = fitting.fit(detector, frames[:half]), len(frames) - history
    own = np.unique(np.linspace(half, last, draws).astype(np.int32))
    random = np.random.default_rng(seed)
    firsts = np.r_[own, random.integers(0, last + 1, draws)]
    # Rolling a whole picture gives every pixel a random place, and keeps blocks in one piece.
    rolls = np.r_[np.zeros((len(own), 2), int), random.integers(0, (height, width), (draws, 2))]
    scores = _scores(detector, state, jnp.asarray(frames), firsts, rolls)
    positives, negatives = scores[: len(own)], scores[len(own) :]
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


@compiled
def _scores(detector: Detector, state: State, frames: Array, firsts: Any, rolls: Any) -> Array:
    model = at_working_size(detector, state.frame_shape).model

    def score(draw: tuple[Array, Array]) -> Array:
        first, roll = draw
        measurement = jax.tree.map(
            lambda leaf: jnp.roll(leaf, roll, (-2, -1)) if jnp.ndim(leaf) >= 2 else leaf,
            fitting.measure(detector, frames, first),
        )
        return at_frame_size(detector, state, model.score_image(state.model, measurement))

    return lax.map(score, (firsts, rolls))
