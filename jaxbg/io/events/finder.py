"""Events: the stretches of time in which something moved, and where."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.io.events.boxes import Box, find_boxes
from jaxbg.io.events.tracks import Track, follow
from jaxbg.io.reading.recording import Frame, Timestamp

MIN_AREA_SHARE = 0.0005
STILL_AREA_SHARE = 0.01


@dataclass(frozen=True)
class EventRules:
    """What counts as an event. Areas are in source pixels, and durations in seconds."""

    min_area: float | None = None
    """Smaller objects are ignored. By default `MIN_AREA_SHARE` of the frame."""
    still_area: float | None = None
    """Smaller objects count only while they travel, which the digits of a burnt-in clock do not.
    By default `STILL_AREA_SHARE` of the frame."""
    min_length: float = 0.4
    """An event needs objects in view for this long, in all."""
    gap: float = 2.0
    """Events no further apart than this are one."""

    def __post_init__(self) -> None:
        for rule in fields(self):
            value = getattr(self, rule.name)
            if value is not None and not value >= 0:
                raise JaxbgError(f"{rule.name} must be 0 or more, not {value}")

    def boxes(self, frame: Frame, mask: np.ndarray) -> list[Box]:
        """The objects in `mask` that are large enough, in source pixels."""
        return find_boxes(mask, _area(self.min_area, MIN_AREA_SHARE, frame), frame.size)


def _area(pixels: float | None, share: float, frame: Frame) -> float:
    return share * math.prod(frame.size) if pixels is None else pixels


class Event(NamedTuple):
    """The first and last frame with an object, each in its own file, and a box round them all."""

    file: str
    start_frame: int
    start_time: float
    end_file: str
    end_frame: int
    end_time: float
    x: int
    y: int
    width: int
    height: int
    peak_area: int
    """The most pixels that the objects covered in one frame."""
    date: str | None
    """When it began, in ISO 8601, if the source is live."""


@dataclass(eq=False)
class Span:
    """An event in the making."""

    first: Timestamp
    last: Timestamp
    bounds: tuple[int, int, int, int]
    peak_area: int = 0
    seconds_in_view: float = 0.0
    confirmed: bool = False
    """Whether it is already long enough to be reported."""

    def include(self, box: Box) -> None:
        left, top, right, bottom = self.bounds
        right, bottom = max(right, box.x + box.width), max(bottom, box.y + box.height)
        self.bounds = min(left, box.x), min(top, box.y), right, bottom

    def event(self) -> Event:
        first, last, (left, top, right, bottom) = self.first, self.last, self.bounds
        began = first.source.began
        date = began and began + timedelta(seconds=first.time)
        return Event(
            *(first.source.name, first.number, first.time),
            *(last.source.name, last.number, last.time),
            *(left, top, right - left, bottom - top),
            self.peak_area,
            date.isoformat(timespec="milliseconds") if date else None,
        )


class EventFinder:
    """Takes each frame's boxes in order, and gives each event as soon as it is over."""

    def __init__(self, rules: EventRules | None = None) -> None:
        self.rules = rules or EventRules()
        self.span: Span | None = None
        self.undecided_since = math.inf
        """The first sighting of the objects that may yet prove to travel."""
        self._tracks: list[Track] = []
        self._previous: Timestamp | None = None
        self._reported_until = -math.inf

    def update(self, frame: Frame, boxes: list[Box]) -> Event | None:
        at = frame.at
        interval = at.clock - self._previous.clock if self._previous else 1 / at.source.fps
        self._previous = at
        self._tracks = follow(self._tracks, at, boxes)
        still_area = _area(self.rules.still_area, STILL_AREA_SHARE, frame)
        counted, undecided = [], []
        for track in self._tracks:
            if track.seen == at.clock and (track.box.area >= still_area or track.travels):
                counted.append(track)
            elif self._is_unreported(track):
                undecided.append(track.born.clock)
        self.undecided_since = min(undecided, default=math.inf)

        # An object counts from its first sighting, not from when it had proved itself.
        births = (track.born for track in counted if self._is_unreported(track))
        since = min(births, key=lambda moment: moment.clock, default=at)
        quiet_until = since.clock - interval if counted else min(at.clock, self.undecided_since)
        ended = None
        if self.span and quiet_until - self.span.last.clock > self.rules.gap + 1e-6:
            ended = self.finish()
        if counted:
            self._extend(since, at, interval, counted)
        return ended

    def finish(self) -> Event | None:
        """End the open event, as at the end of a recording."""
        span, self.span = self.span, None
        if not (span and span.confirmed):
            return None
        self._reported_until = span.last.clock
        return span.event()

    def _is_unreported(self, track: Track) -> bool:
        return track.is_new and track.born.clock > self._reported_until

    def _extend(
        self, since: Timestamp, at: Timestamp, interval: float, tracks: list[Track]
    ) -> None:
        in_view_from = since.clock - interval
        if self.span is None:
            box = tracks[0].box
            self.span = Span(since, at, (box.x, box.y, box.x, box.y))
        else:
            in_view_from = max(in_view_from, self.span.last.clock)
        span = self.span
        span.last = at
        span.seconds_in_view += at.clock - in_view_from
        span.confirmed = span.seconds_in_view >= self.rules.min_length - 1e-6
        span.peak_area = max(span.peak_area, sum(track.box.area for track in tracks))
        for track in tracks:
            span.include(track.box)
            if self._is_unreported(track):
                span.include(track.trail[0][1])


def find_events(
    masks: Iterable[tuple[Frame, np.ndarray]], rules: EventRules | None = None
) -> Iterator[Event]:
    """Find the events in a recording.

    Args:
        masks: each `Frame` and its mask, as a `Watch` yields them.
        rules: what counts as an event.

    Returns:
        An iterator that gives each `Event` as soon as it is over.
    """
    finder = EventFinder(rules)
    try:
        for frame, mask in masks:
            if event := finder.update(frame, finder.rules.boxes(frame, mask)):
                yield event
    except JaxbgError:
        yield from filter(None, [finder.finish()])
        raise
    yield from filter(None, [finder.finish()])
