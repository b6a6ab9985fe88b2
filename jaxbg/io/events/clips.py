"""A short video of each event, cut while the frames go by, so it works for live sources too."""

import contextlib
import math
import re
from pathlib import Path
from typing import Self
from weakref import WeakSet

from jaxbg._base.errors import JaxbgError
from jaxbg.io.events.cutting.backlog import Backlog
from jaxbg.io.events.cutting.clip import Clip
from jaxbg.io.events.finder import EventFinder
from jaxbg.io.events.spans import Span
from jaxbg.io.reading.recording import ROUNDING_SECONDS, Frame

DEFAULT_PADDING = 2.0


def short_name(source_name: str) -> str:
    """A part of a file name that recalls a source, and is safe on every system."""
    return re.sub(r"[^\w.-]+", "_", Path(source_name).stem).strip(".")[:60] or "frames"


class ClipWriter:
    """Writes `NUMBER_SOURCE_FRAME.mp4` for each event, with its sound. Use it in a `with` block.

    The video is copied from the key frame before the padding, and encoded anew only where
    copying cannot work.

    Args:
        folder: where the clips go.
        padding: the seconds to keep before and after each event.
        boxes: whether to draw each object's box and track id, which means encoding every clip.
        for_browsers: whether to encode video that common browsers do not play as H.264.
    """

    def __init__(
        self,
        folder: str | Path,
        padding: float = DEFAULT_PADDING,
        *,
        boxes: bool = False,
        for_browsers: bool = False,
    ) -> None:
        if not padding >= 0:
            raise JaxbgError(f"padding must be 0 or more, not {padding}")
        self.folder, self.padding = Path(folder), padding
        self.boxes, self.for_browsers = boxes, for_browsers
        self.count = 0
        self._paths: dict[int, Path] = {}
        self._leads: dict[int, float] = {}
        self._seen: WeakSet[Span] = WeakSet()
        self._clips: dict[Span, Clip] = {}
        self._backlog = Backlog()
        self._finder: EventFinder | None = None

    def update(self, frame: Frame, finder: EventFinder) -> None:
        """Take the next frame. Call this for every frame, after `finder.update`.

        Args:
            frame: the frame that `finder` has just been given.
            finder: says which stretches are events.
        """
        now = frame.at.clock
        if self._finder and now < self._backlog.latest.at.clock:  # Another recording has begun.
            self.finish()
        if not self._finder:  # The finder may still list the events of earlier recordings.
            self._seen.update(s for s in finder.settled if s.last.source is not frame.at.source)
        self._backlog.add(frame, list(finder.objects) if self.boxes else ())
        self._finder = finder
        self._add_clips(finder)
        for span, clip in list(self._clips.items()):
            if clip.has_failed or (self._write(span, clip) and span.is_over):
                self._clips.pop(span).close()
        next_start = min(now, finder.undecided_since) - self.padding - ROUNDING_SECONDS
        # A clip's latest shot is kept for the sound that follows it.
        in_use = min((clip.next_shot - 1 for clip in self._clips.values()), default=math.inf)
        self._backlog.forget(next_start, in_use)

    def path_of(self, number: int) -> Path:
        """Where an event's clip is. It is known as soon as `update` or `finish` has seen the event.

        Args:
            number: the event's number in the latest finder.

        Returns:
            The path of the clip, which may still be growing.
        """
        return self._paths[number]

    def lead_of(self, number: int) -> float:
        """Where an event starts in its clip. It is known as soon as `path_of` is.

        Args:
            number: the event's number in the latest finder.

        Returns:
            The seconds from the start of the clip to the event's first frame.
        """
        return self._leads[number]

    def is_complete(self, number: int) -> bool:
        """Whether an event's clip has been written to its end.

        Args:
            number: the event's number in the latest finder.

        Returns:
            True once the event is over, and its padding and sound have gone by.
        """
        return number in self._paths and all(span.number != number for span in self._clips)

    def finish(self) -> None:
        """Complete the clips, as at the end of a recording. End the finder's recording first."""
        if self._finder:
            self._add_clips(self._finder)
        clips, self._clips = self._clips, {}
        self._finder, self._backlog = None, Backlog()
        with contextlib.ExitStack() as closing:  # One clip's failure must not cost the others.
            for span, clip in reversed(clips.items()):
                closing.callback(clip.close)
                closing.callback(self._write, span, clip)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def _add_clips(self, finder: EventFinder) -> None:
        for span in finder.settled:
            if span in self._seen:
                continue
            self._seen.add(span)
            self.count += 1
            first, backlog = span.first, self._backlog
            name = f"{self.count:04d}_{short_name(first.source.name)}_{first.number:06d}.mp4"
            start = first.clock - self.padding
            clip = Clip(self.folder / name, backlog, start, not self.boxes, self.for_browsers)
            self._clips[span], self._paths[span.number] = clip, clip.path
            self._leads[span.number] = backlog[backlog.first_from(first.clock)].time - clip.origin

    def _write(self, span: Span, clip: Clip) -> bool:
        return clip.has_failed or clip.write_until(span.last.clock + self.padding)
