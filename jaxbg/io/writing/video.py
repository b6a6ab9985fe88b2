"""Frames as video, and masks drawn over them."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from PIL import Image

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import naming_errors
from jaxbg.io.images import resize, size_of, to_rgb8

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
# Written in fragments, these stay playable when the disk fills or the power fails.
_FRAGMENTED = {"movflags": "frag_keyframe+delay_moov+default_base_moof"}
_TICKS_PER_SECOND = 30000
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


class VideoWriter:
    """A video to watch, in the format that its suffix names. Use it in a `with` block."""

    def __init__(self, path: str | Path, fps: float = 25.0) -> None:
        self.path, self.fps = Path(path), fps
        check_video_suffix(self.path)
        self._container: av.container.OutputContainer | None = None
        self._tick = -1
        self._count = 0

    def write(self, frame: np.ndarray, time: float | None = None) -> None:
        """Add a frame, to be shown `time` seconds in, or else at the steady rate."""
        picture = to_rgb8(frame)
        height, width = picture.shape[:2]
        if height % 2 or width % 2:  # Players want 4:2:0 video, whose sides are even.
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        with naming_errors(self.path):
            container = self._container or self._open(picture)
            encoded = av.VideoFrame.from_ndarray(picture, format="rgb24")
            seconds = self._count / self.fps if time is None else time
            self._tick = max(self._tick + 1, round(seconds / self._time_base))
            encoded.pts, encoded.time_base = self._tick, self._time_base
            try:
                container.mux(self._stream.encode(encoded))
            except OSError:
                self._file.close()  # Nothing more can be written, so `close` has nothing to do.
                self._container = None
                raise
        self._count += 1

    def close(self) -> None:
        container, self._container = self._container, None
        if container:
            with naming_errors(self.path), self._file:
                container.mux(self._stream.encode(None))
                container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, picture: np.ndarray) -> av.container.OutputContainer:
        suffix = self.path.suffix.lower()
        codec, layout, options = _ENCODERS[suffix]
        rate = Fraction(self.fps).limit_denominator(1001)
        # AVI has one slot for each tick of its clock, so its clock must be the frame rate.
        self._time_base = 1 / rate if suffix == ".avi" else Fraction(1, _TICKS_PER_SECOND)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        muxing = _FRAGMENTED if suffix in (".mp4", ".m4v", ".mov") else {}
        # Given a path, PyAV would not report that its last write failed.
        self._file = self.path.open("wb", buffering=0)
        self._container = av.open(self._file, "w", container_options=muxing)
        stream = self._container.add_stream(codec, rate, options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = size_of(picture)
        stream.pix_fmt = layout
        stream.codec_context.time_base = self._time_base
        self._stream = stream
        return self._container
