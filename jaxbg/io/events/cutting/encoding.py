"""A clip's video, encoded anew, with boxes drawn on it if there are any."""

import contextlib
from collections import deque
from collections.abc import Sequence
from typing import Any

import av
import numpy as np
from PIL import Image, ImageDraw

from jaxbg.io.events.boxes import Box
from jaxbg.io.events.cutting.backlog import Shot
from jaxbg.io.reading.packets import LONGEST_DECODING_DELAY, VideoPacket
from jaxbg.io.reading.recording import ROUNDING_SECONDS
from jaxbg.io.reading.rendering import Renderer
from jaxbg.io.writing.muxer import Muxer
from jaxbg.io.writing.video import Encoder

_BOX_COLOUR = (255, 0, 255)


def _with_boxes(picture: np.ndarray, objects: Sequence[tuple[int, Box]]) -> np.ndarray:
    if not objects:
        return picture
    image = Image.fromarray(picture)
    pen, line = ImageDraw.Draw(image), max(2, min(image.size) // 360)
    for track, (x, y, width, height, _) in objects:
        # Outside the box, so as not to hide a small object.
        corners = x - line, y - line, x + width + line - 1, y + height + line - 1
        pen.rectangle(corners, outline=_BOX_COLOUR, width=line)
        pen.text((x, max(0, y - 9 * line)), str(track), _BOX_COLOUR, font_size=7 * line)
    return np.asarray(image)


class EncodedVideo:
    """Decodes the shots' packets a second time, which spares holding their pixels."""

    def __init__(self, muxer: Muxer, first: Shot, origin: float) -> None:
        aspect = first.packets.video_coding.upright_aspect if first.packets else None
        self._encoder = Encoder(muxer, first.at.source.fps, first.size, aspect)
        self._origin, self._renderer = origin, Renderer(first.at.source.name)
        self._decoder: Any = None
        self._in_decoder: dict[int, VideoPacket] = {}
        self._shots: deque[Shot] = deque()
        self._objects: Sequence[tuple[int, Box]] = ()
        self._latest = first
        self.written_until = origin - ROUNDING_SECONDS
        self.unwritten: list[Shot] = []
        """Always empty: `flush` can write every shot that was added."""

    def add(self, shot: Shot) -> bool:
        """Encode a shot. Unlike copying, this can always go on."""
        if shot.picture or not shot.follows:
            self._drain()
        self._latest = shot
        if shot.picture:
            self.write(_with_boxes(shot.picture(), shot.objects), shot.time)
        elif shot.packets:
            self._shots.append(shot)
            packets = shot.packets.video if self._decoder else shot.from_key
            self._decoder = self._decoder or shot.packets.video_coding.decoder()
            for packet in packets:
                self._in_decoder[packet.number] = packet
                self._decode(packet.data)
        return True

    def write(self, picture: np.ndarray, time: float) -> None:
        self._encoder.write(picture, time - self._origin)
        self.written_until = time

    def flush(self) -> None:
        self._drain()
        self._encoder.flush()

    def _drain(self) -> None:
        if self._decoder:
            self._decode(None)
        self._decoder = None
        self._in_decoder.clear()
        self._shots.clear()

    def _decode(self, data: av.Packet | None) -> None:
        frames = []
        with contextlib.suppress(av.FFmpegError):  # The reader has reported this damage.
            frames = self._decoder.decode(data)
        for frame in frames:
            packet = self._in_decoder.pop(frame.pts, None)
            time = packet.time if packet else None
            if time is None or not self.written_until < time <= self._latest.time:
                continue
            while self._shots and self._shots[0].time <= time:
                self._objects = self._shots.popleft().objects
            assert self._latest.to_original
            picture = self._latest.to_original(self._renderer.picture(frame, 0, time))
            self.write(_with_boxes(picture, self._objects), time)
        if len(self._in_decoder) > LONGEST_DECODING_DELAY:  # Some packets give no frame.
            for number in list(self._in_decoder)[:-LONGEST_DECODING_DELAY]:
                del self._in_decoder[number]
