"""Decoded frames as arrays: upright, at full depth and at the size that is wanted."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import Size, resize
from jaxbg.io.reading.packets import Packets, orientation
from jaxbg.io.reading.source import Picture

# Those that the scaler refuses, by their numbers in ITU-T H.273.
_COLOUR_SPACES = {
    8: "YCgCo",
    10: "BT.2020 constant luminance",
    11: "SMPTE 2085",
    12: "chroma-derived",
    13: "chroma-derived constant luminance",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}


class Renderer:
    """Turns decoded frames into pictures, reusing one scaler for each thread and size."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._scalers: dict[tuple[int, Size], VideoReformatter] = defaultdict(VideoReformatter)

    def picture(
        self,
        frame: av.VideoFrame,
        number: int,
        time: float,
        take_packets: Callable[[], Packets] | None = None,
    ) -> Picture:
        is_on_its_side = orientation(frame).turns % 2
        size = (frame.height, frame.width) if is_on_its_side else (frame.width, frame.height)
        planes = partial(_planes, frame) if _is_yuv(frame) else None
        render = partial(self._render, frame)
        return Picture(number, time, size, render, take_packets, planes=planes)

    def _render(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        layout, (is_mirrored, turns) = frame.format, orientation(frame)
        deep = layout.components[0].bits > 8
        if layout.name.startswith(("gray", "ya", "mono")):
            target = "gray16le" if deep else "gray"
        else:
            target = "rgb48le" if deep else "rgb24"
        # Scaling YUV while converting it is several times faster. Other layouts can be lossless,
        # so they are resized as picture files are, and give the same pixels.
        width, height = frame.width, frame.height
        if _is_yuv(frame):
            width, height = size[::-1] if turns % 2 else size
        scaler = self._scalers[threading.get_ident(), size]
        try:
            converted = scaler.reformat(
                frame, width, height, target, interpolation="AREA", threads=1
            )
        except av.FFmpegError:
            space = _COLOUR_SPACES.get(frame.colorspace, f"number {frame.colorspace}")
            raise JaxbgError(
                f"{self._name}: FFmpeg cannot turn {layout.name} frames in colour space {space} "
                "into RGB; convert the video to BT.709 first"
            ) from None
        pixels = converted.to_ndarray()
        upright = np.rot90(pixels[::-1] if is_mirrored else pixels, turns)
        return resize(np.ascontiguousarray(upright), size)


def _is_yuv(frame: av.VideoFrame) -> bool:
    return frame.format.name.startswith(("yuv", "nv"))


def _planes(frame: av.VideoFrame) -> list[np.ndarray]:
    if frame.format.components[0].bits != 8 or len(frame.planes) < 3:
        return []
    return [
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes[:3]
    ]
