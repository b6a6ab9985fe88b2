"""What `jaxbg detect` makes of objects and events: tables, clips, the page and the hook."""

import argparse
import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm

from jaxbg._base.errors import JaxbgError
from jaxbg.cli.detect_names import recording_paths
from jaxbg.cli.detect_resume import adds_to_outputs, free_name, last_number
from jaxbg.io.events.boxes import Box, find_boxes
from jaxbg.io.events.clips import ClipWriter
from jaxbg.io.events.finder import EventFinder
from jaxbg.io.events.hooks import EventHook
from jaxbg.io.events.rules import EventRules
from jaxbg.io.events.spans import Event
from jaxbg.io.reading.recording import Frame, Recording
from jaxbg.io.writing.tables import (
    MOT_SUFFIX,
    TABLE_SUFFIXES,
    MotWriter,
    TableWriter,
    check_table_suffix,
    existing_columns,
    highest,
)
lazy from jaxbg.io.report import report
lazy from jaxbg.io.report.report import Report

_BOX_COLUMNS = ("file", "frame", "time", *Box._fields, "track")


class EventOutputs(contextlib.ExitStack):
    """Finds a whole run's events. Use it in a `with` block, and `taking` for each recording."""

    def __init__(
        self, args: argparse.Namespace, recordings: Sequence[Recording], stop: threading.Event
    ) -> None:
        super().__init__()
        self._args = args
        if args.events:
            check_table_suffix(args.events)
        if args.boxes:
            check_table_suffix(args.boxes, (*TABLE_SUFFIXES, MOT_SUFFIX))
        if args.clip_boxes and not (args.clips or args.report):
            raise JaxbgError("--clip-boxes draws on clips: give --clips or --report too")
        self._adds = adds_to_outputs(args)
        # MOTChallenge's format has no column to tell recordings apart.
        is_mot = args.boxes and args.boxes.suffix.lower() == MOT_SUFFIX
        self._mot_paths = recording_paths(args.boxes, recordings) if is_mot else {}
        self._box_table = None if is_mot else args.boxes
        report_folder = args.report
        if self._adds:
            self._mot_paths = {each: free_name(path) for each, path in self._mot_paths.items()}
            report_folder = args.report and free_name(args.report)
        self._box_paths = list(self._mot_paths.values()) or [args.boxes]
        self._clip_folder = args.clips or (report_folder and report_folder / "clips")
        self.paths: list[Path | None] = [args.events, *self._box_paths, args.clips, args.report]
        """Every file and folder that is written."""

        self._clips: ClipWriter | None = None
        if self._clip_folder:
            how = {"boxes": args.clip_boxes, "for_browsers": bool(args.report)}
            self._clips = ClipWriter(self._clip_folder, args.padding, **how)
        rules = EventRules(args.min_area, args.still_area, args.min_length, args.gap)
        self.finder = EventFinder(rules, args.zones, self._first_numbers())
        self.page: Report | None = None
        if report_folder:
            self.page = report.Report(report_folder)
        self._hook: EventHook | None = None
        if args.on_event is not None:
            self._hook = EventHook(args.on_event, args.on_event_timeout, stop)
        self._events: TableWriter | None = None
        self._boxes: TableWriter | None = None
        self._prints = not any([args.output, *self.paths, args.save_state])
        self._last_started = 0
        self._ended: deque[Event] = deque()
        """Events that the hook is yet to hear the end of."""

    def __enter__(self) -> Self:
        if self._hook:
            self.enter_context(self._hook)
        if self.page:
            self.enter_context(self.page)
        return self

    @contextlib.contextmanager
    def taking(self, recording: Recording) -> Iterator[None]:
        """However the recording ends, its open event is reported and its clips are closed."""
        self._mot_path = self._mot_paths.get(recording)
        self._mot: MotWriter | None = None
        self._clips_are_whole = True
        with contextlib.ExitStack() as self._closing:
            self._closing.callback(self._finish)
            yield

    def add(self, frame: Frame, mask: np.ndarray) -> None:
        self._open_tables()
        if self.page:
            self.page.watched(frame)
        ended = self.finder.last_events(before=frame)
        if event := self.finder.update(frame, find_boxes(mask, 0, frame.size)):
            ended.append(event)
        try:
            self._cut_clips(lambda clips: clips.update(frame, self.finder))
        finally:
            self._report(ended)
        at, objects = frame.at, self.finder.objects
        if self._mot:
            self._mot.write(at.position, objects)
        if self._boxes:
            self._boxes.write(
                (at.source.name, at.number, at.time, *box, track) for track, box in objects
            )

    def summary(self) -> dict[str, object]:
        """Where each kind of result is, or nothing for those that were not asked for."""
        return {
            "events": "listed above" if self._prints and self.finder.count else self._args.events,
            "boxes": ", ".join(str(path) for path in self._box_paths if path and path.exists()),
            "clips": self._args.clips,
            "report": self.page and self.page.path,
            "--on-event": self._hook and self._hook.summary(),
        }

    def _first_numbers(self) -> tuple[int, int]:
        """A resumed run numbers its events, clips and tracks on from the earlier ones."""
        if not self._adds:
            return 1, 1
        events, tracks = last_number(self._clip_folder, r"(\d+)_.*\.mp4"), 0
        if self._args.events:
            existing_columns(self._args.events, Event._fields)
            events = max(events, highest(self._args.events, "number"))
        if self._box_table:
            existing_columns(self._box_table, _BOX_COLUMNS)
            tracks = highest(self._box_table, "track")
        if self._clips:
            self._clips.count = events
        return events + 1, tracks + 1

    def _open_tables(self) -> None:
        args = self._args
        if args.events and not self._events:
            self._events = self.enter_context(TableWriter(args.events, Event._fields, self._adds))
        if self._mot_path:
            self._mot = self._mot or self._closing.enter_context(MotWriter(self._mot_path))
        elif args.boxes and not self._boxes:
            self._boxes = self.enter_context(TableWriter(args.boxes, _BOX_COLUMNS, self._adds))

    def _finish(self) -> None:
        ended = self.finder.last_events()
        try:
            self._cut_clips(lambda clips: clips.finish())
        finally:
            self._report(ended)

    def _cut_clips(self, step: Callable[[ClipWriter], None]) -> None:
        """After a failure, such as a full disk, events are still reported, but name no clip."""
        if self._clips:
            try:
                step(self._clips)
            except BaseException:
                self._clips_are_whole = False
                raise

    def _with_clip(self, event: Event) -> Event:
        if self._clips and self._clips_are_whole:
            return event._replace(clip=str(self._clips.path_of(event.number)))
        return event

    def _report(self, ended: list[Event]) -> None:
        """Tell of what has started or ended."""
        ended = [self._with_clip(event) for event in ended]
        try:
            for event in ended:
                self._record(event)
        finally:
            if self._hook:
                self._tell(self._hook, ended)

    def _record(self, event: Event) -> None:
        if self._events:
            self._events.write([event])
        if self._prints:
            tqdm.write(_described(event))
        if self.page and self._clips:
            clip = Path(event.clip) if event.clip else None
            lead = self._clips.lead_of(event.number) if clip else 0
            span = next(span for span in self.finder.settled if span.number == event.number)
            self.page.add(span, clip, lead)

    def _tell(self, hook: EventHook, ended: list[Event]) -> None:
        for event in ended:
            if event.number > self._last_started:  # It was confirmed only as it ended.
                self._last_started = event.number
                hook.send("start", event._replace(clip=None))
            self._ended.append(event)
            self._tell_ends(hook)
        self._tell_ends(hook)
        if (span := self.finder.span) and span.number > self._last_started:
            self._last_started = span.number
            hook.send("start", span.event())

    def _tell_ends(self, hook: EventHook) -> None:
        while self._ended and not self._awaits_clip(self._ended[0]):
            hook.send("end", self._ended.popleft())

    def _awaits_clip(self, event: Event) -> bool:
        """The command may well want to send the clip somewhere, so the clip must be finished."""
        clips = self._clips if self._clips_are_whole and event.clip else None
        return clips is not None and not clips.is_complete(event.number)


def _described(event: Event) -> str:
    parts = [
        f"{event.file}: {event.start_time:.2f} s to {event.end_time:.2f} s",
        f"{event.width}x{event.height} at {event.x},{event.y}",
        f"event {event.number}",
        event.date,
        event.zones and f"in {' and '.join(event.zones)}",
    ]
    return ", ".join(str(part) for part in parts if part)
