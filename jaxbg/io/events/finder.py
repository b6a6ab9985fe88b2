"""Events: the stretches of time in which something moved, and where."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.io.events.boxes import Box, find_boxes
from jaxbg.io.events.regions import Region, region_mask
from jaxbg.io.events.spans import Event, Span, View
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


class EventFinder:
    """Takes each frame's boxes in order, and gives each event as soon as it is over."""

    def __init__(
        self, rules: EventRules | None = None, zones: Mapping[str, Region] | None = None
    ) -> None:
        self.zones = dict(zones or {})
        self._zones: dict[str, np.ndarray] = {}
        self.count = 0
        self.settled: deque[Span] = deque(maxlen=8)
        self.objects: list[tuple[int, Box]] = []
        self.set_aside: Counter[str] = Counter()
        self.rules = rules or EventRules()
        self.span: Span | None = None
        self.undecided_since = math.inf
        """The first sighting of the objects that may yet prove to travel."""
        self._tracks: list[Track] = []
        self._previous: Timestamp | None = None
        self._reported_until = -math.inf

    def update(self, frame: Frame, boxes: list[Box]) -> Event | None:
        at = frame.at
        self._frame = frame
        if not self._previous:
            self._zones = {n: region_mask(r, frame.size) for n, r in self.zones.items()}
        least = _area(self.rules.min_area, MIN_AREA_SHARE, frame)
        self.set_aside.update("marks under the least area" for box in boxes if box.area < least)
        boxes = [box for box in boxes if box.area >= least]
        self.objects = list(enumerate(boxes, 1))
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
            ended = self._close()
        if counted:
            self._extend(since, at, interval, counted)
        return ended

    def finish(self) -> Event | None:
        """End the open event, as at the end of a recording."""
        event = self._close()
        self._tracks, self._previous, self._reported_until = [], None, -math.inf
        return event

    def _close(self) -> Event | None:
        span, self.span = self.span, None
        if not (span and span.number):
            return None
        span.is_over = True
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
            self.span = Span(since, at, box, View(self._frame, [box]))
        else:
            in_view_from = max(in_view_from, self.span.last.clock)
        span = self.span
        span.last = at
        span.seconds_in_view += at.clock - in_view_from
        if not span.number and span.seconds_in_view >= self.rules.min_length - 1e-6:
            self.count += 1
            span.number = self.count
            self.settled.append(span)
        if not span.number:
            self.undecided_since = min(self.undecided_since, span.first.clock)
        if sum(track.box.area for track in tracks) > span.peak_area:
            span.best = View(self._frame, [track.box for track in tracks])
        span.peak_area = max(span.peak_area, sum(track.box.area for track in tracks))
        for track in tracks:
            span.include(track.box, interval, self._zones)
            if self._is_unreported(track):
                span.include(track.trail[0][1], 0, self._zones)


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
