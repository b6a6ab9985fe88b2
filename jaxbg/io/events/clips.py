"""A short video of each event, cut while the frames go by, so it works for live sources too."""

import contextlib
import math
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from jaxbg.io.events.finder import EventFinder
from jaxbg.io.events.spans import Span
from jaxbg.io.reading.recording import Frame
from jaxbg.io.writing.video import VideoWriter

DEFAULT_PADDING = 2.0


def short_name(source_name: str) -> str:
    """A part of a file name that recalls a source, and is safe on every system."""
    return re.sub(r"[^\w.-]+", "_", Path(source_name).stem).strip(".")[:60] or "frames"


@dataclass
class _Clip:
    span: Span
    video: VideoWriter
    written_until: float
    began: float | None = None


class ClipWriter:
    """Writes `NUMBER_SOURCE_FRAME.mp4` for each event, with `padding` seconds on both sides."""

    def __init__(self, folder: str | Path, padding: float = DEFAULT_PADDING) -> None:
        self.folder, self.padding = Path(folder), padding
        self.count = 0
        self._paths: dict[int, Path] = {}
        self._recent: deque[tuple[float, Callable[[], np.ndarray]]] = deque()
        self._clips: list[_Clip] = []

    def update(self, frame: Frame, finder: EventFinder) -> None:
        """Call this for every frame, after `finder.update`."""
        now, span = frame.at.clock, finder.span
        self._recent.append((now, frame.original))
        if span and span.number and all(clip.span is not span for clip in self._clips):
            self._open(span)
        for clip in list(self._clips):
            self._catch_up(clip)
            if clip.span is not span and now >= clip.span.last.clock + self.padding:
                self._clips.remove(clip)
                clip.video.close()

        unconfirmed = span.first.clock if span and not span.number else math.inf
        next_start = min(now, finder.undecided_since, unconfirmed) - self.padding
        needed_from = min([next_start, *(clip.written_until for clip in self._clips)])
        while self._recent[0][0] < needed_from:
            self._recent.popleft()

    def path_of(self, number: int) -> Path:
        """The clip of the latest finder's event with this number."""
        return self._paths[number]

    def finish(self) -> None:
        """Close the open clips, as at the end of a recording."""
        clips, self._clips = self._clips, []
        self._recent.clear()
        with contextlib.ExitStack() as closing:
            for clip in clips:
                closing.enter_context(clip.video)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def _open(self, span: Span) -> None:
        self.count += 1
        source = span.first.source
        name = f"{self.count:04d}_{short_name(source.name)}_{span.first.number:06d}.mp4"
        self._paths[span.number] = self.folder / name
        video = VideoWriter(self.folder / name, source.fps)
        self._clips.append(_Clip(span, video, span.first.clock - self.padding - 1e-6))

    def _catch_up(self, clip: _Clip) -> None:
        for clock, original in self._recent:
            if clip.written_until < clock <= clip.span.last.clock + self.padding + 1e-6:
                clip.began = clock if clip.began is None else clip.began
                clip.video.write(original(), clock - clip.began)
                clip.written_until = clock
