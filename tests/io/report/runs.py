"""Made-up frames and events for a report, with no detector."""

from datetime import datetime

import numpy as np

from jaxbg.io.events.boxes import Box
from jaxbg.io.events.motion.tracks import Sighting
from jaxbg.io.events.spans import Span, View
from jaxbg.io.images import size_of
from jaxbg.io.reading.recording import Frame, Timestamp
from jaxbg.io.reading.source import Source

SCENE = np.dstack([np.tile(np.arange(40, 104, dtype=np.uint8), (36, 1))] * 3)


def source(name="yard/gate.mp4", began=None, fps=10):
    return Source(name, fps, began=began and datetime.fromisoformat(began))


def frame(source, time, pixels=SCENE):
    number = round(time * source.fps)
    at = Timestamp(source, number, time, number, time)
    return Frame(pixels, at, size_of(pixels), lambda: pixels)


def watch(report, source, start, end, pixels=SCENE):
    """Cover a stretch with few frames, but enough that it has no hole."""
    for number, time in enumerate([*np.arange(start, end, 10).tolist(), end - 1 / source.fps]):
        made = frame(source, time, pixels)
        report.watched(made._replace(at=made.at._replace(number=number)))


def span(source, start, length=2.0, number=1, area=120, zones=(), pixels=SCENE, box=None):
    box = box or Box(20, 10, 12, 10, area)
    first, last = frame(source, start, pixels), frame(source, start + length - 1 / source.fps)
    made = Span(first.at, last.at, box, View(first, [box]), peak_area=area, number=number)
    made.include([Sighting(first.at, box, length, box)], {})
    made.zones.update(zones)
    return made


def crowd(report, events=5000, files=2000, dated=True):
    """A week of five-minute files, with the events spread evenly over them."""
    for index in range(files):
        day, minutes = divmod(5 * index, 24 * 60)
        began = f"2026-03-{2 + day:02d}T{minutes // 60:02d}:{minutes % 60:02d}+01:00"
        file = source(f"yard/{index:04d}.mp4", began if dated else None)
        watch(report, file, 0, 300)
        for count in range(index * events // files, (index + 1) * events // files):
            zones = [("drive", "lawn")[count % 2]]
            made = span(file, 50.0 * (count % 5), number=count + 1, area=count + 1, zones=zones)
            report.add(made, report.folder / f"clips/{count}.mp4")
