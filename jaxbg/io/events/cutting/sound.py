"""A clip's sound: copied if MP4 can hold it, and otherwise converted to AAC."""

import contextlib
import logging
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.bitstream import BitStreamFilterContext

from jaxbg.io.events.cutting.copying import retimed
from jaxbg.io.reading.packets import SoundCoding, SoundPacket
from jaxbg.io.writing.muxer import Muxer

_IN_BROWSERS = {"aac", "mp3"}
_IN_MP4 = _IN_BROWSERS | {"opus", "ac3", "eac3", "alac"}
_LOWEST_MP3_RATE = 16000
_AAC_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
_AAC_LEAD_IN = 1024
# The coder that PyAV 19 picks by default can hang on sound that follows silence.
_AAC_OPTIONS = {"aac_coder": "twoloop"}
_MOST_SECONDS_OUT_OF_STEP = 0.05

_log = logging.getLogger(__name__)


def can_copy_sound(coding: SoundCoding, for_browsers: bool) -> bool:
    if coding.codec == "mp3" and coding.rate < _LOWEST_MP3_RATE:
        return False
    return coding.codec in (_IN_BROWSERS if for_browsers else _IN_MP4)


class Sound:
    """A clip's sound stream."""

    def __init__(self, muxer: Muxer, coding: SoundCoding) -> None:
        self._muxer, self.coding = muxer, coding
        self._has_warned = False

    def takes(self, coding: SoundCoding) -> bool:
        return True

    def write(self, packet: SoundPacket, time: float) -> None:
        """Add a packet, to be heard `time` seconds in."""
        raise NotImplementedError

    def fill(self, time: float) -> None:
        """Add silence up to `time`, if the stream cannot have gaps."""

    def flush(self) -> None:
        """Write what is held back."""

    @contextlib.contextmanager
    def _passing_over_damage(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError:
            if not self._has_warned:
                _log.warning("%s: damaged sound is left out", self._muxer.path)
            self._has_warned = True


class CopiedSound(Sound):
    def __init__(self, muxer: Muxer, coding: SoundCoding) -> None:
        super().__init__(muxer, coding)
        self._stream = coding.add_to(muxer.container)
        self._stream.time_base = self._tick = Fraction(1, coding.rate)
        # A transport stream repeats AAC's header in every packet, which MP4 forbids.
        has_headers = coding.codec == "aac" and not coding.context.extradata
        name = "aac_adtstoasc" if has_headers else "null"
        self._filter = BitStreamFilterContext(name, self._stream)
        self._next = 0

    def takes(self, coding: SoundCoding) -> bool:
        return coding.parameters == self.coding.parameters

    def write(self, packet: SoundPacket, time: float) -> None:
        data, rate = packet.data, self.coding.rate
        pts = round(time * rate)
        duration = round((data.duration or 0) * data.time_base * rate)
        # At a join, or where the stream's clock jumps, packets can overlap.
        if pts >= self._next and self.takes(packet.coding):
            with self._passing_over_damage():
                copy = retimed(data, self._stream, self._tick, pts, pts, duration)
                self._muxer.write(self._filter.filter(copy))
            self._next = pts + duration // 2 + 1


class ConvertedSound(Sound):
    def __init__(self, muxer: Muxer, coding: SoundCoding) -> None:
        super().__init__(muxer, coding)
        self._rate = coding.rate if coding.rate in _AAC_RATES else _AAC_RATES[-1]
        self._channels = min(coding.channels, 2)
        self._layout = "mono" if self._channels == 1 else "stereo"
        self._stream = muxer.container.add_stream(
            "aac", self._rate, _AAC_OPTIONS, layout=self._layout
        )
        self._decoder: tuple[SoundCoding, Any] | None = None
        self._resampler: tuple[object, av.AudioResampler] | None = None
        # The encoder's lead-in must not come before time 0, or the file would overstate its length.
        self._count = _AAC_LEAD_IN

    def write(self, packet: SoundPacket, time: float) -> None:
        samples = self._decode(packet)
        ahead = self._count - round(time * self._rate)
        if self._count == _AAC_LEAD_IN or abs(ahead) > _MOST_SECONDS_OUT_OF_STEP * self._rate:
            self.fill(time)
            samples = samples[:, max(ahead, 0) :]
        self._encode(samples)

    def fill(self, time: float) -> None:
        while (missing := round(time * self._rate) - self._count) > 0:
            self._encode(self._silence(min(missing, self._rate)))

    def flush(self) -> None:
        self._muxer.write(self._stream.encode(None))

    def _silence(self, count: int) -> np.ndarray:
        return np.zeros((self._channels, count), np.float32)

    def _decode(self, packet: SoundPacket) -> np.ndarray:
        if not self._decoder or self._decoder[0] is not packet.coding:
            self._decoder = packet.coding, packet.coding.decoder()
        parts = [self._silence(0)]
        with self._passing_over_damage():
            for frame in self._decoder[1].decode(packet.data):
                form = frame.format.name, frame.layout.name, frame.rate
                if not self._resampler or self._resampler[0] != form:
                    self._resampler = form, av.AudioResampler("fltp", self._layout, self._rate)
                frame.pts = None
                parts += [part.to_ndarray() for part in self._resampler[1].resample(frame)]
        return np.hstack(parts)

    def _encode(self, samples: np.ndarray) -> None:
        if samples.size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", self._layout)
            frame.rate, frame.time_base = self._rate, Fraction(1, self._rate)
            frame.pts = self._count
            self._count += frame.samples
            self._muxer.write(self._stream.encode(frame))
