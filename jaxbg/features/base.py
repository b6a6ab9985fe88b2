"""What every feature extractor provides."""

import abc
from typing import Any

from jax import Array

from jaxbg.parts import Part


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

    @abc.abstractmethod
    def measure(self, frames: Array) -> Any:
        """A pytree of (H, W) planes and shared scalars.

        `frames` is (history, channels, H, W), oldest first, in levels from 0 to 255.
        """
