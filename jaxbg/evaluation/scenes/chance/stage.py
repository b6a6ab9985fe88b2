"""What the layers of a random scene share: the picture being drawn, and their dice."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from jaxbg.evaluation.labels import BACKGROUND


class Shot(NamedTuple):
    """A (3, H, W) float32 picture in levels, and CDnet's label for each pixel."""

    picture: np.ndarray
    labels: np.ndarray

    def cover(self, colour: np.ndarray, opacity: np.ndarray) -> None:
        """Paint scenery in front. What it hides is no longer foreground."""
        self.picture[...] += opacity * (colour - self.picture)
        self.labels[opacity > 0.5] = BACKGROUND


# Draws on the shot of one frame. It keeps nothing between calls, so frames may come in any order.
type Layer = Callable[[int, Shot], None]


class Stage:
    """The extent of a scene, and the source of its random choices."""

    def __init__(self, seed: Any, length: int, size: tuple[int, int]) -> None:
        self.random = np.random.default_rng(seed)
        self.length, self.size = length, size
        self.height, self.width = size
        self.y, self.x = np.indices(size, np.float32)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """A draw whose logarithm is uniform."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def count(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def pick(self, choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def sign(self) -> int:
        return self.pick((-1, 1))

    def wander(self, frames: float) -> np.ndarray:
        """A smooth random value of unit variance for each frame. It changes over about `frames`."""
        white = self.random.normal(size=self.length + 1 + round(8 * frames))
        smooth = ndimage.gaussian_filter1d(white, frames, mode="wrap")
        return (smooth[: self.length + 1] * math.sqrt(max(3.54 * frames, 1))).astype(np.float32)

    def switches(self) -> np.ndarray:
        """For each frame, a value from 0 to 1 that changes ends now and then, at once or slowly."""
        ramp = self.scale(1, 60)
        turns = self.random.uniform(0, self.length, self.count(1, 3))
        steps = np.clip((np.arange(self.length)[:, None] - np.sort(turns)) / ramp, 0, 1)
        value = (steps * (-1) ** np.arange(len(turns))).sum(1)
        return (value if self.chance(0.5) else 1 - value).astype(np.float32)

    def colour(self) -> np.ndarray:
        """A (3, 1, 1) colour in levels. As in the street, dull and dark ones are the commonest."""
        level = self.between(8, 90) if self.chance(0.4) else self.between(40, 245)
        tint = np.exp(self.random.normal(0, self.pick((0.03, 0.08, 0.2, 0.6)), (3, 1, 1)))
        return (level * tint / tint.mean()).clip(0, 255).astype(np.float32)
