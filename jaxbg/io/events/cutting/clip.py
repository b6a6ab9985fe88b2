"""One clip, written as its shots come in."""

import logging
import math
from pathlib import Path

from jaxbg._base.files import naming_errors
from jaxbg.io.events.cutting.backlog import LONGEST_SOUND_LAG, Backlog, Shot
from jaxbg.io.events.cutting.copying import CopiedVideo, can_copy
from jaxbg.io.events.cutting.encoding import EncodedVideo
from jaxbg.io.events.cutting.sound import ConvertedSound, CopiedSound, Sound, can_copy_sound
from jaxbg.io.reading.packets import SoundCoding
from jaxbg.io.reading.recording import ROUNDING_SECONDS, Recording
from jaxbg.io.writing.muxer import Muxer

_log = logging.getLogger(__name__)


class Clip:
    """The file is made when the first shot is written.

    Args:
        path: an MP4 file.
        backlog: where its shots and sound come from.
        start: the clock from which it must hold every frame.
        may_copy: whether the video may be copied.
        for_browsers: whether to copy only what browsers play.
    """

    def __init__(
        self, path: Path, backlog: Backlog, start: float, may_copy: bool, for_browsers: bool
    ) -> None:
        self.path, self._backlog, self._for_browsers = path, backlog, for_browsers
        self.next_shot = backlog.first_from(start - ROUNDING_SECONDS)
        self._latest = backlog[self.next_shot]
        self._copies = may_copy and can_copy(self._latest, for_browsers)
        self.origin = self._latest.key_time if self._copies else self._latest.time
        """The time of its first frame."""
        self._muxer: Muxer | None = None
        self._video: CopiedVideo | EncodedVideo
        self._sound: Sound | None = None
        self._heard_until = -math.inf

    @property
    def has_failed(self) -> bool:
        return self._muxer is not None and not self._muxer.is_open

    def write_until(self, end: float) -> bool:
        """Write the shots up to the clock `end`. True means that the clip could end here."""
        backlog = self._backlog
        if not self._muxer:
            self._open(self._latest)
        while self.next_shot < len(backlog):
            shot = backlog[self.next_shot]
            # B-frames at the end need the frame after them.
            is_needed = self._video.unwritten and shot.follows
            if shot.at.clock > end + ROUNDING_SECONDS and not is_needed:
                break
            self.next_shot += 1
            self._add(shot)
        self._write_sound(self._latest.time)
        now = backlog.latest.at.clock
        if self._sound and not backlog.has_sound_from(self._end):
            return now >= end + LONGEST_SOUND_LAG
        is_whole = not self._video.unwritten or self.next_shot < len(backlog)
        return now >= end - ROUNDING_SECONDS and is_whole

    def close(self) -> None:
        if self._muxer and self._muxer.is_open:
            self._video.flush()
            self._write_sound(self._end)
            self._close_file()

    @property
    def _end(self) -> float:
        return self._latest.time + 1 / self._latest.at.source.fps

    def _open(self, first: Shot) -> None:
        muxer = Muxer(self.path)
        if self._copies and first.packets:
            coding, fps = first.packets.video_coding, first.at.source.fps
            self._video = CopiedVideo(muxer, coding, fps, self.origin)
        else:
            self._video = EncodedVideo(muxer, first, self.origin)
        if sound := _sound_of(first):
            # Nothing is written until each stream has a packet, and a camera may promise sound
            # that it never sends. Only converted sound can be filled with silence.
            is_heard = self._backlog.has_sound_from(self.origin)
            copies = is_heard and can_copy_sound(sound, self._for_browsers)
            self._sound = (CopiedSound if copies else ConvertedSound)(muxer, sound)
        elif first.packets and first.packets.lacks_sound_decoder:
            _log.warning("%s: the source's sound cannot be decoded, and is left out", self.path)
        self._muxer = muxer

    def _add(self, shot: Shot) -> None:
        sound = _sound_of(shot)
        if sound and not (self._sound and self._sound.takes(sound)):
            self._start_again([*self._video.unwritten, shot], sound)
        elif not self._video.add(shot):
            self._start_again(self._video.unwritten, self._sound.coding if self._sound else None)
        self._latest = shot
        self._write_sound(shot.time)

    def _write_sound(self, until: float) -> None:
        if self._sound:
            for packet in self._backlog.sound(self._heard_until, until):
                self._heard_until = packet.time
                self._sound.write(packet, packet.time - self.origin)
            self._sound.fill(until - self.origin - LONGEST_SOUND_LAG)

    def _close_file(self) -> None:
        assert self._muxer
        if self._sound:
            self._sound.flush()
        self._muxer.close()

    def _start_again(self, shots: list[Shot], sound: SoundCoding | None) -> None:
        """An MP4's streams cannot change part-way, so encode anew what was written, and go on."""
        assert self._muxer
        if isinstance(self._video, EncodedVideo):
            self._video.flush()
        self._close_file()
        written_until = self._video.written_until
        earlier = self.path.with_name(f".{self.path.name}.part")
        with naming_errors(self.path):
            self.path.replace(earlier)
        try:
            self._muxer = Muxer(self.path)
            self._video = video = EncodedVideo(self._muxer, self._latest, self.origin)
            self._sound = ConvertedSound(self._muxer, sound) if sound else None
            for frame in Recording(earlier, on_damage=_log.warning):
                video.write(frame.original(), self.origin + frame.at.time)
                if self._sound and frame.stored and frame.stored.packets:
                    for packet in frame.stored.packets.timed_sound():
                        self._sound.write(packet, packet.time)
                    self._sound.fill(frame.at.time - LONGEST_SOUND_LAG)
        except BaseException:  # What was written before is whole, so keep that.
            self._muxer.abandon()
            earlier.replace(self.path)
            raise
        earlier.unlink()
        video.written_until = written_until
        for shot in shots:
            video.add(shot)


def _sound_of(shot: Shot) -> SoundCoding | None:
    return shot.packets.sound_coding if shot.packets else None
