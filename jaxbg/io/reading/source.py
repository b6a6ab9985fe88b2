"""What every kind of input provides."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import Size
lazy from jaxbg.io.reading.packets import Packets

DEFAULT_FPS = 25.0

OnDamage = Callable[[JaxbgError], None]
"""Told of each damaged stretch. If it returns, reading goes on after the damage."""


class Picture(NamedTuple):
    """One decoded frame. Its array is made on demand, at the size that is wanted."""

    number: int
    time: float
    size: Size
    render: Callable[[Size], np.ndarray]
    take_packets: Callable[[], Packets] | None = None
    """For video: gives its packets, with those of earlier pictures that were passed over."""
    read_again: Callable[[], Picture] | None = None
    """For stills: gives it again, and holds no pixels meanwhile."""
    gain: float = 1.0
    """The factor by which the file's own values were multiplied, as a 12-bit PGM's are by 16."""
    planes: Callable[[], list[np.ndarray]] | None = None
    """For YUV video, which is quick to scale: gives its 8-bit planes as decoded, if it has any."""


Pictures = Generator[Picture]


@dataclass(eq=False)
class Source:
    """One file, one sequence of pictures or one camera."""

    name: str
    fps: float
    count: int | None = None
    """The number of frames that the header promises, if any."""
    live: bool = False
    dropped: int = 0
    """Live frames that were never read, because the reader was behind."""
    began: datetime | None = None
    """The date of its time 0, with a time zone, if that is known."""
    zero: float = 0.0
    """The recording's clock at its time 0."""

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        """Decode in order. Pictures before `start` seconds may be left out, except the last."""
        raise NotImplementedError

    def locate(self, number: int) -> str:
        """How to tell the user where a frame is."""
        return f"frame {number}"
