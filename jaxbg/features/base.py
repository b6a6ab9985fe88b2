"""What every feature extractor provides."""

import abc
from collections.abc import Sequence
from typing import Any

from jax import Array

from jaxbg._base.frames import brightness, to_levels
from jaxbg._base.parts import Part
from jaxbg._base.xla import materialised


class Features(Part, abc.ABC):
    """A stateless function from the last few frames to a measurement at every pixel."""

    @property
    def history(self) -> int:
        """How many frames `measure` looks at."""
        return 1

    @property
    def delay(self) -> int:
        """How many frames before the newest one the measurement describes."""
        return 0

    @property
    def sees_colour(self) -> bool:
        """If not, frames are made grey once, as they arrive."""
        return True

    @property
    def reach(self) -> int | None:
        """How many pixels away a measurement looks, or None if it may need the whole picture."""
        return None

    def picture(self, frame: Array, factor: int = 1) -> Array:
        """A user's frame as `measure` gets it, shrunk by a whole factor."""
        levels = to_levels(frame, factor)
        return levels if self.sees_colour else materialised(brightness(levels))[None]

    @abc.abstractmethod
    def measure(self, frames: Sequence[Array]) -> Any:
        """A pytree of (H, W) planes and shared scalars.

        `frames` are `history` pictures of (channels, H, W), oldest first, in levels from 0 to 255.
        """
