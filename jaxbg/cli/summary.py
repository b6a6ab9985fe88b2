"""The closing summary of `jaxbg detect`: what was looked at, what was found, and what was not."""

import logging
import time
from collections.abc import Sequence

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.io.events.finder import EventFinder
from jaxbg.io.reading.inputs import Input
from jaxbg.io.reading.recording import Frame, Timestamp
from jaxbg.io.report.coverage import Coverage

_log = logging.getLogger(__name__)


class Summary:
    """Counts frames, files and failures as a run goes on."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.frames = 0
        self.errors: list[str] = []
        self._input_count = len(inputs)
        self._failed: set[Input] = set()
        self._coverage = Coverage()
        self._foreground = 0.0
        self._previous: Timestamp | None = None
        self._lengths: list[int] = []
        self._unwatched_shares: set[float] = set()
        self._moving_cameras = 0
        self._is_complete = False
        self._ended: float | None = None

    def start(self, blind_frames: int) -> None:
        """Start timing. The model finds nothing in the first `blind_frames` of a recording."""
        self._blind_frames = blind_frames
        self._began = time.perf_counter()

    def add(self, frame: Frame, mask: np.ndarray) -> None:
        self._coverage.include(frame.at)
        self._previous = frame.at
        self.frames += 1
        self._foreground += np.count_nonzero(mask) / mask.size

    def add_failure(self, joined: Sequence[Input], error: JaxbgError) -> None:
        """Count an error against the one of a recording's inputs that it names."""
        message = str(error)
        named = (
            item
            for item in joined
            for name in (item.name, *item.pictures)
            if message.startswith((f"{name}:", f"{name},"))
        )
        self._failed.add(next(named, joined[0]))
        self.errors.append(message)

    def add_moving_camera(self, frame: Frame) -> None:
        self._moving_cameras += 1
        _log.warning(
            "%s: the camera is moving at %.1f s, so scenery is marked too: use --model moving, "
            "or add --set moving=true",
            *(frame.at.source.name, frame.at.time),
        )

    def end_recording(self, watched: np.ndarray | None) -> None:
        if length := self.frames - sum(self._lengths):
            self._lengths.append(length)
            if watched is not None:
                self._unwatched_shares.add(1 - np.count_nonzero(watched) / watched.size)

    def end(self, is_complete: bool) -> None:
        """Stop timing, since the wait for `--on-event` is no part of the speed."""
        self._is_complete, self._ended = is_complete, time.perf_counter()

    def lines(self, finder: EventFinder) -> list[str]:
        files, video_seconds = len(self._coverage.files), self._coverage.seconds
        minutes, seconds = divmod(round(video_seconds), 60)
        lines = [
            self._speed(finder.count) if self.frames else "no frames were read, so none was judged",
            f"{_counted(files, 'file')}, {video_seconds / 3600:.2f} hours of video "
            f"({minutes // 60}:{minutes % 60:02d}:{seconds:02d}), "
            f"{_counted(finder.count, 'event')}",
        ]
        given = _counted(self._input_count, "file")
        if self._failed:
            lines.append(f"failed, wholly or in part: {len(self._failed)} of {given}")
        if not self._is_complete and not (self._previous and self._previous.source.live):
            lines.append(f"stopped early, after reading from {files} of {given}")
        if self._moving_cameras:
            recordings = _counted(self._moving_cameras, "recording")
            lines.append(f"the camera moved in {recordings}: use --model moving")
        if any(self._unwatched_shares):
            least, most = (_percent(pick(self._unwatched_shares)) for pick in (min, max))
            share = least if least == most else f"{least} to {most}"
            lines.append(f"not watched: {share} of the frame")
        if reasons := (+finder.set_aside).most_common():
            width = len(f"{reasons[0][1]:,}")
            lines += ["set aside:", *(f"  {count:>{width},} {what}" for what, count in reasons)]
        elif self.frames:
            lines.append("set aside: nothing")
        return lines

    def _speed(self, events: int) -> str:
        seconds = (self._ended or time.perf_counter()) - self._began
        line = (
            f"{self.frames} frames in {seconds:.1f} s ({self.frames / seconds:.0f} frames/s), "
            f"{self._foreground / self.frames:.1%} foreground"
        )
        if self._previous and self._previous.source.live:
            line += f", {self._previous.source.dropped} frames dropped"
        if self._blind_frames > 0 and (not events or min(self._lengths) <= self._blind_frames):
            line += f"; this model finds nothing in its first {self._blind_frames} frames"
            line += " of each file" * (len(self._lengths) > 1)
        return line


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _percent(share: float) -> str:
    """Rounding must not turn some of the frame into none or all of it."""
    return f"{min(max(share, 0.001), 0.999) if share else 0:.1%}"
