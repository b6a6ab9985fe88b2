"""Frames from any input, in one layout for as long as their size lasts."""

import contextlib
import logging
import math
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import Size, check_size, convert, map_levels, scaled_size, to_rgb8, white
from jaxbg.io.reading.dates import with_offset
from jaxbg.io.reading.inputs import Input, find_inputs
from jaxbg.io.reading.lulls import Lull
from jaxbg.io.reading.source import OnDamage, Picture, Source
lazy from jaxbg._base import ranges
lazy from jaxbg.io.reading.packets import Packets

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str] | Input]

Levels = tuple[float, float]

ROUNDING_SECONDS = 1e-6

_log = logging.getLogger(__name__)


class Timestamp(NamedTuple):
    """Where and when a frame comes from. Numbers start at 0; times are in seconds."""

    source: Source
    number: int
    """The frame's number in its own file."""
    time: float
    """Its time in its own file."""
    position: int
    """Its number in the whole recording, which may join several files."""
    clock: float
    """Its time in the whole recording."""


class Stored(NamedTuple):
    """How to get a frame again without holding its pixels: from packets, or from its file."""

    packets: Packets | None
    read_again: Callable[[], Picture] | None
    to_original: Callable[[Picture], np.ndarray]


class Frame(NamedTuple):
    """One frame of a `Recording`. `at` holds its source, number and time."""

    pixels: np.ndarray
    """What the detector sees: scaled, with its levels mapped."""
    at: Timestamp
    size: Size
    """The width and height before scaling."""
    original: Callable[[], np.ndarray]
    """Gives the frame before scaling, as 8-bit RGB."""
    stored: Stored | None = None
    """What `ClipWriter` cuts clips from."""
    levels: Levels | None = None
    """The values of `pixels` that stand for black and white, if they may not be the usual ones."""
    motion: np.ndarray | None = None
    """The homography from the frame before, in source pixels, if the detector is `moving`."""
    own_pixels: Callable[[], np.ndarray] | None = None
    """Where `pixels` are those of an earlier frame that looks the same: gives this frame's."""

    def preview(self, step: int) -> np.ndarray:
        """Every `step`th row and column of `pixels`, stretched if their range is narrow."""
        return _shown(self.pixels[::step, ::step], self.levels)


def _raise(error: JaxbgError) -> None:
    raise error


class Recording:
    """One input, or several joined end to end, as an iterable of `Frame`.

    Args:
        inputs: a video, a picture folder, a glob, a TIFF, a .npy, a URL, "webcam:0", or a list.
        scale: the factor by which frames are resized.
        start: the time of the first frame, in seconds.
        end: the time before which the last frame lies.
        levels: the (low, high) levels that stand for black and white.
        fps: the frame rate of inputs that have no timestamps; 25 if not given.
        started_at: the date of the recording's time 0, in place of the dates that its files
            state. Without a time zone, it is local time.
        verify_tls: whether to refuse a server whose certificate is not trusted.
        on_damage: called with the error for each unreadable file or stretch, which is then
            skipped. By default the error is raised, after the frames before it.
        stop: ends the recording when set, from any thread or a signal handler.
    """

    def __init__(
        self,
        inputs: Inputs,
        *,
        scale: float = 1.0,
        start: float = 0.0,
        end: float | None = None,
        levels: tuple[float, float] | None = None,
        fps: float | None = None,
        started_at: datetime | None = None,
        verify_tls: bool = True,
        on_damage: OnDamage = _raise,
        stop: threading.Event | None = None,
    ) -> None:
        self.inputs = find_inputs([inputs] if isinstance(inputs, str | os.PathLike) else inputs)
        self.scale, self.levels, self.fps = scale, levels, fps
        self.start, self.end = start, math.inf if end is None else end
        self.started_at = started_at and with_offset(started_at)
        self.verify_tls, self.on_damage = verify_tls, on_damage
        self.detector_levels: Levels | None = None
        """A range that the detector states, and so applies itself."""
        self.shrinking: Callable[[tuple[int, ...]], int] | None = None
        """Set if only events are wanted: the factor by which the detector shrinks this shape."""
        self.stop = stop or threading.Event()
        if not 0 < scale < math.inf:
            raise JaxbgError(f"scale must be above 0, not {scale}")
        if fps is not None and not 0 < fps < math.inf:
            raise JaxbgError(f"fps must be above 0, not {fps}")
        if not 0 <= self.start < self.end:
            raise JaxbgError(f"start ({start:g} s) must be 0 or more, and before the end")
        if levels and not -math.inf < levels[0] < levels[1] < math.inf:
            raise JaxbgError(f"the range of levels must run from low to high, not {levels}")

    def __iter__(self) -> Generator[Frame]:
        first: Frame | None = None
        followed = _FollowedLevels()
        position, clock = 0, 0.0
        date_of_zero = self.started_at
        for item in self.inputs:
            if self.stop.is_set() or clock >= self.end:
                return
            try:
                source = item.open(self.fps, self.stop, self.verify_tls)
            except JaxbgError as error:
                self.on_damage(error)
                continue
            source.zero = clock
            if source.began and not self.started_at:
                date_of_zero = source.began - timedelta(seconds=clock)
            elif date_of_zero and (self.started_at or not source.live):
                source.began = date_of_zero + timedelta(seconds=clock)
            at, lull, pixels = None, Lull(), np.empty(0)
            decoded = source.pictures(max(0, self.start - clock), self.on_damage)
            with contextlib.closing(decoded):
                for picture in decoded:
                    number, time = picture.number, picture.time
                    at = Timestamp(source, number, time, position + number, clock + time)
                    if self.stop.is_set() or at.clock >= self.end - ROUNDING_SECONDS:
                        return
                    if at.clock < self.start - ROUNDING_SECONDS:
                        continue
                    if first and picture.size != first.size:
                        sizes = "from {}x{} to {}x{}".format(*first.size, *picture.size)
                        where = source.locate(number)
                        _log.warning("%s: the size changes %s at %s", source.name, sizes, where)
                        first, followed = None, _FollowedLevels()
                    render = partial(self._pixels, picture, source, first)
                    is_repeat = (
                        self.shrinking and picture.planes and lull.is_repeat(picture.planes())
                    )
                    try:
                        pixels = pixels if is_repeat and first else render()
                    except JaxbgError as error:
                        self.on_damage(error)
                        break
                    levels = self.detector_levels or followed.after(pixels)
                    frame = self._frame(picture, pixels, at, levels)
                    first = frame if first is None or _is_richer(pixels, first.pixels) else first
                    yield frame._replace(own_pixels=render) if is_repeat else frame
            if at is not None:
                position, clock = at.position + 1, at.clock + 1 / source.fps

    def _frame(
        self, picture: Picture, pixels: np.ndarray, at: Timestamp, levels: Levels | None
    ) -> Frame:
        packets = picture.take_packets() if picture.take_packets else None
        original = partial(self._original, levels=levels)
        stored = Stored(packets, picture.read_again, original)
        return Frame(pixels, at, picture.size, partial(original, picture), stored, levels)

    def _original(self, picture: Picture, levels: Levels | None) -> np.ndarray:
        gain = picture.gain if self.levels else 1.0
        return to_rgb8(_shown(picture.render(picture.size), self.levels or levels, gain))

    def _pixels(self, picture: Picture, source: Source, first: Frame | None) -> np.ndarray:
        size = scaled_size(picture.size, self.scale)
        check_size(source.name, size)
        if self.shrinking and picture.planes and (factor := self.shrinking(size)) > 1:
            width, height = scaled_size(size, 1 / factor)
            size = width + width % 2, height  # FFmpeg takes twice as long for an odd width.
        pixels = picture.render(size)
        if self.levels:
            pixels = map_levels(pixels, self.levels, picture.gain)
        elif not self.detector_levels and pixels.dtype not in (np.uint8, np.uint16, np.float32):
            raise JaxbgError(
                f"{source.name}: {pixels.dtype} frames have no standard black and white; "
                f"give them, as in --range={pixels.min()},{pixels.max()}"
            )
        if not first:
            return pixels
        # A camera that turns to infrared may save grey pictures among its colour ones.
        dtype = pixels.dtype if _is_richer(pixels, first.pixels) else first.pixels.dtype
        return convert(pixels, dtype, colour=3 in (pixels.ndim, first.pixels.ndim))


def _is_richer(pixels: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether the earlier frames' layout would lose this one's colour or depth."""
    return pixels.ndim > earlier.ndim or pixels.itemsize > earlier.itemsize


class _FollowedLevels:
    """Black and white of uint16 frames, as a detector finds them."""

    def __init__(self) -> None:
        self._range: Any = None

    def after(self, pixels: np.ndarray) -> Levels | None:
        if pixels.dtype != np.uint16:
            return None
        self._range, _ = ranges.followed(
            self._range or ranges.Range.start(True), ranges.probes(pixels)
        )
        low, high = self._range.levels.tolist()
        return low, high


def _shown(pixels: np.ndarray, levels: Levels | None, gain: float = 1.0) -> np.ndarray:
    if levels is None or (levels == (0, white(pixels.dtype)) and gain == 1):
        return pixels
    return map_levels(pixels, levels, gain)


def read_frames(inputs: Inputs, **options: Any) -> Iterator[np.ndarray]:
    """Read a video, a picture folder or a camera.

    Args:
        inputs: as for `jaxbg.io.Recording`.
        **options: those of `Recording`, such as `scale`, `start` and `end`.

    Returns:
        An iterator of (H, W) or (H, W, 3) RGB arrays.
    """
    return (frame.pixels for frame in Recording(inputs, **options))
