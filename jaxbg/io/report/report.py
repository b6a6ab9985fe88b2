"""Gathering a run's events, and keeping their page up to date."""

import os
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote
from weakref import WeakKeyDictionary

from jaxbg._base.files import replacing
from jaxbg.io.events.spans import Span
from jaxbg.io.images import Size
from jaxbg.io.reading.recording import Frame
from jaxbg.io.reading.source import Source
from jaxbg.io.report.coverage import Coverage, File
from jaxbg.io.report.heat import RAMP, HeatMap, view_of
from jaxbg.io.report.pictures import marked, save
from jaxbg.io.report.render import render

REFRESH_SECONDS = 15.0
_REFRESH_SHARE = 0.01
"""Rewriting takes at most this share of a run's time, however large the page grows."""


class Report:
    """A static page on which to review events. Use it in a `with` block.

    Call `watched` for every frame and `add` for every finished event. The page is written when the
    block starts, now and then during it, and when it ends for any reason. `notes` is a list of
    lines of text to show on it.

    Args:
        folder: where `index.html` and `pictures/` are written.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.path = self.folder / "index.html"
        self.notes: list[str] = []
        self._coverage = Coverage()
        self._maps: dict[tuple[str, Size], HeatMap] = {}
        self._maps_by_source: WeakKeyDictionary[Source, HeatMap] = WeakKeyDictionary()
        self._events: list[dict[str, Any]] = []
        self._zones: dict[str, int] = {}
        self._due = 0.0

    def watched(self, frame: Frame) -> None:
        """Count a frame as recorded, whether or not anything moved in it."""
        self._coverage.include(frame.at)
        self._map_of(frame).offer(frame)
        self._refresh()

    def add(self, span: Span, clip: str | Path | None = None, lead: float = 0.0) -> None:
        """Give a finished event its card. It starts `lead` seconds into the video at `clip`."""
        event, (frame, boxes) = span.event(), span.best
        # Each finder counts from 1, so the event's own number may not be unique.
        picture = f"pictures/event_{len(self._events) + 1:06d}.jpg"
        save(marked(frame.original(), boxes), self.folder / picture, quality=80)
        self._map_of(frame).add(span.activity)
        parts = self._coverage.parts(span.first, span.last)
        self._events.append(
            {
                "number": event.number,
                "parts": [(file, round(start, 3), round(end, 3)) for file, start, end in parts],
                "duration": round(event.duration, 3),
                "area": int(event.peak_area),
                "zones": [self._zones.setdefault(name, len(self._zones)) for name in event.zones],
                "picture": picture,
                "clip": None if clip is None else _link(clip, self.folder),
                "lead": round(float(lead), 3),
            }
        )
        self._refresh()

    def __enter__(self) -> Self:
        self._write("running")  # A folder that cannot be written is better found at once.
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._write("stopped" if error_type else "finished")

    def _map_of(self, frame: Frame) -> HeatMap:
        heat = self._maps_by_source.get(frame.at.source)
        if heat is None:
            view = view_of(frame)
            if view not in self._maps:
                stem = f"pictures/view_{len(self._maps) + 1}"
                self._maps[view] = HeatMap(*view, self.folder, stem)
                self._maps[view].offer(frame)
            heat = self._maps_by_source[frame.at.source] = self._maps[view]
        return heat

    def _refresh(self) -> None:
        if time.monotonic() >= self._due:
            self._write("running")

    def _write(self, state: str) -> None:
        started = time.monotonic()
        data = {
            "files": [_file_row(file) for file in self._coverage.files],
            "seconds": self._coverage.seconds,
            "views": [heat.publish() for heat in self._maps.values()],
            "zones": list(self._zones),
            "events": self._events,
        }
        values = {"title": self.folder.resolve().name, "written": datetime.now().astimezone()}
        page = render(values | {"data": data, "notes": self.notes, "state": state, "ramp": RAMP})
        with replacing(self.path, durable=state != "running") as file:
            file.write(page)
        now = time.monotonic()
        self._due = now + max(REFRESH_SECONDS, (now - started) / _REFRESH_SHARE)


def _file_row(file: File) -> dict[str, Any]:
    offset = file.began.utcoffset() if file.began else None
    return {
        "name": file.name,
        # The camera's own clock, written as if it were UTC, so that no browser shifts it.
        "began": file.began and file.began.replace(tzinfo=UTC).timestamp(),
        "offset": None if offset is None else offset.total_seconds(),
        "stretches": [(round(start, 3), round(end, 3)) for start, end in file.stretches],
    }


def _link(target: str | Path, folder: Path) -> str:
    try:
        relative = Path(os.path.relpath(target, folder))
    except ValueError:  # Windows has no relative path to another drive.
        return Path(target).absolute().as_uri()
    return quote(os.fsencode(relative.as_posix()))
