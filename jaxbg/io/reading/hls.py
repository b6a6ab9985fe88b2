"""HLS: fetching what a playlist names, and timing frames that come a segment at a time."""

import io
import logging
import re
from collections import OrderedDict

import av
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from jaxbg.io.reading.web import Body, Client, FetchError

SIGNATURE = b"#EXTM3U"
SEGMENTS_BEHIND = 3
"""How far from its end a live playlist is joined, as the standard advises."""
PACKETS_AHEAD = 2048
"""How many may be fetched before they are decoded, so that none expires while the reader stalls."""
# Timestamps that lead arrival by more than this have jumped.
_MOST_SECONDS_AHEAD = 120.0
_SHORTEST_SEGMENT_SECONDS = 0.25

_log = logging.getLogger(__name__)


class Playlist:
    """Opens each playlist, key and segment that FFmpeg asks for."""

    def __init__(self, name: str, client: Client) -> None:
        self._name, self._client = name, client
        self._has_failed = False
        self.is_playing = False
        """Set once a live stream is open. From then on, a missing segment does not end it."""
        self.seconds_behind = 0.0
        """How old the first frame is for one who joins now."""

    def file(self, url: str, data: bytes) -> io.BytesIO:
        if data.startswith(SIGNATURE):
            lengths = re.findall(rb"#EXTINF:\s*(\d+\.?\d*)", data)[-SEGMENTS_BEHIND:]
            self.seconds_behind = sum(map(float, lengths))
        file = io.BytesIO(data)
        file.name = url
        return file

    def open(self, url: str, flags: int, options: dict[str, str]) -> io.BytesIO:
        data = b""
        try:
            if not self._has_failed:  # FFmpeg goes on asking, and PyAV would print each error.
                data = self._fetch(url, options)
        except FetchError as error:
            if not self.is_playing:
                self._has_failed = True
                raise
            _log.warning("%s: a part of the stream was lost (%s)", self._name, error.strerror)
        return self.file(url, data)

    def _fetch(self, url: str, options: dict[str, str]) -> bytes:
        start, stop = int(options.get("offset", 0)), int(options.get("end_offset", 0)) or None
        body = Body(self._client.get(url.removeprefix("crypto+"), start, stop))
        data = body.read_all() if body.has_ranges else body.read_all()[start:stop]
        if url.startswith("crypto+"):
            key, vector = bytes.fromhex(options["key"]), bytes.fromhex(options["iv"])
            data = Cipher(algorithms.AES(key), modes.CBC(vector)).decryptor().update(data)
            data = data[: -data[-1]] if data else data  # The last byte counts the padding.
        return data


class Timeline:
    """Times frames by their timestamps, since a segment's all arrive at once."""

    def __init__(self, fps: float) -> None:
        self._interval = 1 / fps
        self._time = -self._interval
        self._stamp: float | None = None
        self._is_new_connection = False
        self._recent: OrderedDict[tuple[float, int], None] = OrderedDict()

    def reconnect(self) -> None:
        self._is_new_connection = True

    def is_repeat(self, stamp: float | None, packet: av.Packet) -> bool:
        """A new connection starts some segments back, perhaps with frames that have been read."""
        if stamp is None:
            return False
        mark = stamp, hash(bytes(packet))
        if self._is_new_connection and mark in self._recent:
            return True
        self._recent[mark] = None
        if len(self._recent) > PACKETS_AHEAD:
            self._recent.popitem(last=False)
        return False

    def place(self, stamp: float | None, arrival: float) -> tuple[float, int]:
        """A frame's time, and the number of frames in segments that were missed before it."""
        step = 0 if stamp is None or self._stamp is None else stamp - self._stamp
        missed = 0
        if 0 < step <= max(arrival - self._time, 0) + _MOST_SECONDS_AHEAD:
            self._time += step
            if step > self._interval + max(self._interval, _SHORTEST_SEGMENT_SECONDS):
                missed = round(step / self._interval) - 1
        else:
            self._time = max(self._time + self._interval, arrival * self._is_new_connection)
        self._stamp, self._is_new_connection = stamp, False
        return self._time, missed
