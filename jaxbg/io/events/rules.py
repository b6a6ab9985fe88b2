"""The user's part in what counts as an event."""

import math
from dataclasses import dataclass, fields

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.io.events.boxes import Box, find_boxes
from jaxbg.io.images import Size
from jaxbg.io.reading.recording import Frame

MIN_AREA_SHARE, MIN_AREA_PIXELS = 0.00004, 8


@dataclass(frozen=True)
class EventRules:
    """What counts as an event. Areas are in source pixels, and durations in seconds."""

    min_area: float | None = None
    """Smaller objects are ignored. By default 0.004% of the frame, and at least 8 pixels."""
    still_area: float | None = None
    """Objects this large count whether or not they move. By default none does."""
    min_length: float = 0.0
    """An event needs moving objects in view for this long, in all."""
    gap: float = 2.0
    """Events no further apart than this are one."""

    def __post_init__(self) -> None:
        for rule in fields(self):
            value = getattr(self, rule.name)
            if value is not None and not value >= 0:
                raise JaxbgError(f"{rule.name} must be 0 or more, not {value}")

    def least_area(self, size: Size) -> float:
        """`min_area` for frames of this width and height."""
        usual = max(MIN_AREA_SHARE * math.prod(size), MIN_AREA_PIXELS)
        return usual if self.min_area is None else self.min_area

    def boxes(self, frame: Frame, mask: np.ndarray) -> list[Box]:
        """The objects in `mask` that are large enough, in source pixels."""
        return find_boxes(mask, self.least_area(frame.size), frame.size)
