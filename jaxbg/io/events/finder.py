"""Events: the stretches of time in which something moved, and where."""

import bisect
import itertools
import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.io.events.boxes import Box
from jaxbg.io.events.motion.judge import Judge, Movement
from jaxbg.io.events.regions import Region, region_mask
from jaxbg.io.events.rules import EventRules
from jaxbg.io.events.spans import Event, Span, View
from jaxbg.io.reading.recording import ROUNDING_SECONDS, Frame

TOO_SMALL = "marks under the least area"
TOO_SHORT = "events under the least length"
_SETTLED_KEPT = 3


class EventFinder:
    """Takes each frame's boxes in order, and gives each event as soon as it is over.

    Args:
        rules: what counts as an event.
        zones: regions by name. An event names those that its objects' boxes touched.
        numbers: those of the first event and the first track.
    """

    def __init__(
        self,
        rules: EventRules | None = None,
        zones: Mapping[str, Region] | None = None,
        numbers: tuple[int, int] = (1, 1),
    ) -> None:
        self.rules, self.zones = rules or EventRules(), dict(zones or {})
        self.count = 0
        """How many events have begun."""
        self.set_aside: Counter[str] = Counter()
        """How many things raised no event, for each reason."""
        self.span: Span | None = None
        """The open event. It is sure to be reported once it has a number."""
        self.settled: deque[Span] = deque()
        """The latest events whose start is final."""
        self._event_numbers, self._track_numbers = map(itertools.count, numbers)
        self._judge: Judge | None = None
        self._frame: Frame
        self._waiting: list[Movement] = []

    @property
    def objects(self) -> list[tuple[int, Box]]:
        """The track's number and the box of each object in the latest frame, moving or not."""
        return self._judge.objects if self._judge else []

    @property
    def undecided_since(self) -> float:
        """The earliest time at which an event that is not yet `settled` may start."""
        if self.span and self.span not in self.settled:
            return min(self._open_since(), self.span.first.clock)
        return self._open_since()

    def update(self, frame: Frame, boxes: list[Box]) -> Event | None:
        """Take the next frame's boxes, and give the event that is now over, if there is one."""
        if self._judge and not self._goes_on_with(frame):
            ended = self.finish()
            self.update(frame, boxes)
            return ended
        # All that `last_events` settled stay until a frame has gone by, for a clip writer to see.
        while self._judge and len(self.settled) > _SETTLED_KEPT:
            self.settled.popleft()
        if self._judge is None:
            still_area = math.inf if self.rules.still_area is None else self.rules.still_area
            self._zones = {name: region_mask(zone, frame.size) for name, zone in self.zones.items()}
            self._judge = Judge(frame, still_area, self._track_numbers, self.set_aside)
            self._frame = frame
        interval, self._frame = frame.at.clock - self._frame.at.clock, frame
        least = self.rules.least_area(frame.size)
        large = [box for box in boxes if box.area >= least]
        if len(large) < len(boxes):
            self.set_aside[TOO_SMALL] += len(boxes) - len(large)
        self._take(self._judge.update(frame, large), self.rules.gap)
        if not (span := self.span):
            return None
        # A doubtful object from before it may yet become an earlier event.
        if self._judge.claimed_since >= span.first.clock:
            self._confirm(span)
        if self._open_since() >= span.first.clock:
            self._settle(span)
        quiet_until = min(frame.at.clock, self._open_since() - interval)
        is_over = quiet_until - span.last.clock > self.rules.gap + ROUNDING_SECONDS
        return self._close(span) if is_over else None

    def last_events(self, before: Frame | None = None) -> list[Event]:
        """End the recording, and give every event that was still open or undecided.

        Args:
            before: the next frame, if there is one. The recording then ends only if it changes
                size or gains colour, where `update` would give these events as one.

        Returns:
            The events in order. The finder can then take another recording.
        """
        if not self._judge or (before and self._goes_on_with(before)):
            return []
        self._take(self._judge.finish(), self.rules.gap)
        self._judge, events = None, []
        while self.span:
            events.append(self._close(self.span))
            self._take([], self.rules.gap)
        return [event for event in events if event]

    def finish(self) -> Event | None:
        """End the recording as `last_events` does, but join all that is left into one event."""
        if self._judge:
            self._take(self._judge.finish(), math.inf)
        self._judge = None
        return self._close(self.span) if self.span else None

    def _goes_on_with(self, frame: Frame) -> bool:
        """Frames of two sizes, or in grey and in colour, cannot be compared."""
        return frame.size == self._frame.size and frame.pixels.ndim == self._frame.pixels.ndim

    def _open_since(self) -> float:
        undecided = self._judge.undecided_since if self._judge else math.inf
        return min(undecided, _start(self._waiting[0])) if self._waiting else undecided

    def _take(self, movements: list[Movement], gap: float) -> None:
        """Movements are proved out of order, so those beyond the open event wait for their turn."""
        for movement in movements:
            bisect.insort(self._waiting, movement, key=_start)
        taken = 0
        for sightings, frame, box in self._waiting:
            first = sightings[0]
            if self.span is None:
                if self._judge and gap < math.inf and self._judge.claimed_since < first.at.clock:
                    break
                self.span = Span(first.at, first.at, first.box, View(frame or self._frame, []))
            if first.at.clock - first.interval - self.span.last.clock > gap + ROUNDING_SECONDS:
                break
            self.span.include(sightings, self._zones)
            if frame:
                self.span.offer(frame, box)
            taken += 1
        del self._waiting[:taken]

    def _confirm(self, span: Span) -> None:
        if not span.number and span.seconds_in_view >= self.rules.min_length - ROUNDING_SECONDS:
            self.count += 1
            span.number = next(self._event_numbers)

    def _settle(self, span: Span) -> None:
        if span.number and span not in self.settled:
            self.settled.append(span)

    def _close(self, span: Span) -> Event | None:
        self._confirm(span)
        self._settle(span)
        self.span, span.is_over = None, True
        if not span.number:
            self.set_aside[TOO_SHORT] += 1
        return span.event() if span.number else None


def _start(movement: Movement) -> float:
    return movement.sightings[0].at.clock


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
            yield from finder.last_events(before=frame)
            if event := finder.update(frame, finder.rules.boxes(frame, mask)):
                yield event
    except JaxbgError:
        yield from finder.last_events()
        raise
    yield from finder.last_events()
