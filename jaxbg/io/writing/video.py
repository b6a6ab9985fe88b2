"""Frames as video, and masks drawn over them."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from PIL import Image

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import Size, resize, size_of, to_rgb8
from jaxbg.io.writing.muxer import Muxer

_H264 = ("libx264", "yuv420p", {"preset": "veryfast", "crf": "20"})
_ENCODERS = {
    ".mp4": _H264,
    ".m4v": _H264,
    ".mov": _H264,
    ".mkv": _H264,
    ".ts": _H264,
    ".avi": ("mpeg4", "yuv420p", {"qmin": "2", "qmax": "4"}),
    ".webm": ("libvpx-vp9", "yuv420p", {"deadline": "realtime", "cpu-used": "8", "crf": "30"}),
    ".gif": ("gif", "rgb8", {}),
}
_TICKS_PER_SECOND = 30000
_COARSE_TICKS_PER_SECOND = {".mkv": 1000, ".webm": 1000, ".gif": 100}
_FASTEST_RATE = 1000
"""AVI and WebM hold no more frames a second. A source's header may claim any rate."""
_MOST_EMPTY_SLOTS = 50000
"""FFmpeg fills no more than 60,000 of an AVI's slots at once."""
_TINT = (255, 0, 255)


def overlay(frame: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Tint a frame magenta under a mask.

    Args:
        frame: any frame.
        mask: an array of flags, which may be of another size.

    Returns:
        The picture, as 8-bit RGB.
    """
    picture = Image.fromarray(to_rgb8(np.asarray(frame)))
    half_opaque = resize(np.asarray(mask, bool), picture.size) * np.uint8(128)
    picture.paste(_TINT, mask=Image.fromarray(half_opaque))
    return np.asarray(picture)


def check_video_suffix(path: Path) -> None:
    if path.suffix.lower() not in _ENCODERS:
        raise JaxbgError(f"{path}: a video's name must end in one of {', '.join(_ENCODERS)}")


def _rate(fps: float) -> Fraction:
    if fps < 1:
        return 1 / Fraction(1 / fps).limit_denominator(1001)
    return Fraction(min(fps, _FASTEST_RATE)).limit_denominator(1001)


class Encoder:
    """Encodes pictures as a muxer's video stream, in the format that its suffix names."""

    def __init__(
        self, muxer: Muxer, fps: float, size: Size, aspect: Fraction | None = None
    ) -> None:
        suffix = muxer.path.suffix.lower()
        codec, layout, options = _ENCODERS[suffix]
        rate, self._is_avi = _rate(fps), suffix == ".avi"
        ticks = _COARSE_TICKS_PER_SECOND.get(suffix, _TICKS_PER_SECOND)
        # AVI has one slot for each tick of its clock, so its clock must be the frame rate.
        self._time_base = 1 / rate if self._is_avi else Fraction(1, ticks)
        stream = muxer.container.add_stream(codec, rate, options)
        assert isinstance(stream, av.VideoStream)
        # Players want 4:2:0 video, whose sides are even.
        stream.codec_context.width, stream.codec_context.height = (side + side % 2 for side in size)
        stream.codec_context.pix_fmt = layout
        stream.codec_context.time_base = self._time_base
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        self._muxer, self._stream, self._tick = muxer, stream, -1

    def write(self, picture: np.ndarray, time: float) -> None:
        """Add an 8-bit RGB picture, to be shown `time` seconds in."""
        height, width = picture.shape[:2]
        if height % 2 or width % 2:
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        previous, self._tick = self._tick, max(self._tick + 1, round(time / self._time_base))
        if self._is_avi:
            slots = range(previous + _MOST_EMPTY_SLOTS, self._tick, _MOST_EMPTY_SLOTS)
            self._muxer.write(map(self._empty_slot, slots))
        frame.pts, frame.time_base = self._tick, self._time_base
        self._muxer.write(self._stream.encode(frame))

    def _empty_slot(self, tick: int) -> av.Packet:
        packet: av.Packet = av.Packet(0)
        packet.stream, packet.time_base = self._stream, self._time_base
        packet.pts = packet.dts = tick
        return packet

    def flush(self) -> None:
        self._muxer.write(self._stream.encode(None))


class VideoWriter:
    """A video to watch, in the format that its suffix names. Use it in a `with` block."""

    def __init__(self, path: str | Path, fps: float = 25.0) -> None:
        self.path, self.fps = Path(path), fps
        check_video_suffix(self.path)
        self._muxer: Muxer | None = None
        self._count = 0

    def write(self, frame: np.ndarray, time: float | None = None) -> None:
        """Add a frame, to be shown `time` seconds in, or else at the steady rate."""
        picture = to_rgb8(frame)
        if self._muxer and not self._muxer.is_open:  # To open it again would empty it.
            raise JaxbgError(
                f"{self.path}: takes no more frames, as it was closed or a write failed"
            )
        if not self._muxer:
            muxer = Muxer(self.path)
            self._muxer, self._encoder = muxer, Encoder(muxer, self.fps, size_of(picture))
        self._encoder.write(picture, self._count / self.fps if time is None else time)
        self._count += 1

    def close(self) -> None:
        if self._muxer and self._muxer.is_open:
            self._encoder.flush()
            self._muxer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
