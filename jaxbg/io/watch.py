"""A detector run over a recording, with decoding, detection and the caller's work overlapped."""

import contextlib
import itertools
import math
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg._base.per_pixel import is_plane
from jaxbg._base.prefetch import prefetch
from jaxbg._base.weights import is_weights
from jaxbg._driver.detector import Detector, State
from jaxbg._driver.streaming import Stream, stream
from jaxbg._saving.states import save
from jaxbg.io.events.regions import Region, watched_mask
from jaxbg.io.images import resize, size_of
from jaxbg.io.reading.recording import Frame, Recording
from jaxbg.io.reading.urls import is_url

_PIXELS_AHEAD = 16_000_000
_MOST_FRAMES_AHEAD = 64
# Every frame is judged for this many at the start, and for this many after any mark.
_LEARNING_FRAMES, _ALERT_FRAMES = 100, 25

Masked = Generator[tuple[Frame, np.ndarray]]


class Watch:
    """An iterable of each `Frame` of a recording and its mask, at the size of `frame.pixels`.

    If the frames change size, a new model starts there.

    Args:
        state, learn: as for `stream`.
        roi: the masks are empty outside this region, or outside all of a list of regions.
        exclude: the masks are empty inside this region, or list of regions.
        zones: named regions, as for `EventFinder`. They change no mask, but one that is wholly
            unwatched is refused before any work is done.
        save_to: where the detector and state are saved, every `save_every` seconds and at the end,
            however the run ends.
        events_only: whether masks serve only to find events. Video is then decoded straight to the
            detector's working size, and while nothing is marked, most frames that show nothing new
            are not judged. It has no effect with a state, or with per-pixel maps.
    """

    def __init__(
        self,
        detector: Detector,
        recording: Recording,
        *,
        state: State | None = None,
        learn: Any = True,
        roi: Region | None = None,
        exclude: Region | None = None,
        zones: Mapping[str, Region] | None = None,
        save_to: str | Path | None = None,
        save_every: float = math.inf,
        events_only: bool = False,
    ) -> None:
        self.detector, self.recording, self.roi = detector, recording, roi
        if detector.levels:
            if recording.levels:
                raise JaxbgError("give the range of levels to the detector or the input, not both")
            recording.detector_levels = detector.levels[0], detector.levels[1]
        has_maps = any(map(is_plane, jax.tree.leaves((detector, learn), is_leaf=is_weights)))
        is_sparing = events_only and not (has_maps or save_to or state)
        recording.shrinking = detector.factor if is_sparing else None
        self.exclude, self.zones = exclude, zones
        self.watched: np.ndarray | None = None
        """Flags for the source pixels that are watched, once the first frame has been read."""
        self.save_to, self.save_every = save_to, save_every
        self._first_state, self._learn = state, learn
        self._stream: Stream | None = None
        # Queues and chunks would only make a live result older.
        self._is_live = any(is_url(item.address) for item in recording.inputs)

    @property
    def state(self) -> State | None:
        """The state after the last frame. Read it once the iteration is over."""
        return self._stream.state if self._stream else self._first_state

    def __iter__(self) -> Masked:
        with contextlib.closing(iter(self.recording)) as frames:
            first = next(frames, None)
            if first is None:
                return
            if self._is_live:
                yield from self._masks(itertools.chain([first], frames))
                return
            depth = min(max(_PIXELS_AHEAD // math.prod(first.size), 2), _MOST_FRAMES_AHEAD)
            with contextlib.closing(prefetch(frames, depth)) as decoded:
                yield from prefetch(self._masks(itertools.chain([first], decoded)), depth)

    def _masks(self, frames: Iterator[Frame]) -> Masked:
        """A model is for one size and layout of frame, so each change starts a new one."""
        stretches = itertools.groupby(
            frames, lambda frame: (frame.size, frame.pixels.shape, frame.pixels.dtype)
        )
        for index, (_, alike) in enumerate(stretches):
            first = next(alike)
            if index and not (np.ndim(self._learn) == 0 and self._learn):
                raise JaxbgError(
                    f"{first.at.source.name}: the frames change in size, colour or depth at "
                    f"frame {first.at.number}, and a frozen background cannot be learnt anew"
                )
            yield from self._masks_of_one_size(first, alike, None if index else self._first_state)

    def _masks_of_one_size(
        self, first: Frame, rest: Iterator[Frame], state: State | None
    ) -> Masked:
        inside, alert = self._inside(first), _LEARNING_FRAMES
        # Each frame that awaits its mask, behind the repeats that take the mask before it.
        awaiting: deque[list[Frame]] = deque()
        repeats: list[Frame] = []

        def pixels() -> Iterator[np.ndarray]:
            for frame in itertools.chain([first], rest):
                if frame.own_pixels and alert <= 0:
                    repeats.append(frame)
                    continue
                if frame.own_pixels:
                    frame = frame._replace(pixels=frame.own_pixels(), own_pixels=None)
                awaiting.append([*repeats, frame])
                repeats.clear()
                yield frame.pixels

        # A mark must be known soon, for the frames after it to be judged.
        chunk = 1 if self._is_live else 2 if self.recording.shrinking else None
        is_first, mask = self._stream is None, np.empty((0, 0), bool)
        self._stream = stream(self.detector, pixels(), state, self._learn, chunk, scores=False)
        saved_at, is_worth_saving = time.monotonic(), False
        try:
            for found in self._stream:
                *passed, frame = awaiting.popleft()
                yield from ((each, mask) for each in passed)
                mask = np.asarray(found.mask if inside is None else found.mask & inside)
                alert = max(alert - 1, _ALERT_FRAMES if mask.any() else 0)
                # A few thumbnails of another size must not replace the saved background.
                is_worth_saving = is_first or bool(found.ready)
                yield _with_motion(frame, found.motion), mask
                if is_worth_saving and time.monotonic() - saved_at >= self.save_every:
                    self._save()
                    saved_at = time.monotonic()
            yield from ((each, mask) for each in repeats)
        except JaxbgError as error:
            if awaiting:  # The detector refused a frame, and does not know its file.
                error.locate(awaiting[0][-1].at.source.name)
            else:
                yield from ((each, mask) for each in repeats)
            raise
        finally:
            if is_worth_saving:
                self._save()

    def _inside(self, first: Frame) -> np.ndarray | None:
        """The watched pixels at the masks' size, or None if all are watched."""
        try:
            self.watched = watched_mask(first.size, self.roi, self.exclude, self.zones)
            inside = resize(self.watched, size_of(first.pixels))
            if not inside.any():
                raise JaxbgError("the watched region is under one pixel at this scale")
        except JaxbgError as error:
            error.locate(first.at.source.name)  # It may suit the sizes of other inputs.
            raise
        return None if inside.all() else inside

    def _save(self) -> None:
        if self.save_to is not None and (state := self.state) is not None:
            save(self.save_to, self.detector, state)


def _with_motion(frame: Frame, motion: Any) -> Frame:
    if motion is None:
        return frame
    scale = np.append(np.divide(frame.size, size_of(frame.pixels)), 1)
    return frame._replace(motion=scale[:, None] * motion / scale)
