"""Which files were watched, and which stretches of each."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakKeyDictionary

from jaxbg.io.reading.recording import Timestamp
from jaxbg.io.reading.source import Source

# A pause longer than both of these is a hole in the recording, such as a lost connection.
_HOLE_SECONDS = 10.0
_HOLE_FRAMES = 3


@dataclass
class File:
    """What the page needs of a `Source`, which itself may hold a decoder and its frames."""

    index: int
    name: str
    began: datetime | None
    stretches: list[list[float]] = field(default_factory=list)
    """The start and end of each unbroken run of frames, in seconds within the file."""
    last_number: int = -1

    @property
    def end(self) -> float:
        return self.stretches[-1][1] if self.stretches else -math.inf


class Coverage:
    """The files in the order in which they were watched."""

    def __init__(self) -> None:
        self.files: list[File] = []
        self._by_source: WeakKeyDictionary[Source, File] = WeakKeyDictionary()

    @property
    def seconds(self) -> float:
        return sum(end - start for file in self.files for start, end in file.stretches)

    def include(self, at: Timestamp) -> None:
        file, interval = self._file_of(at.source), 1 / at.source.fps
        # A camera's frames may be dropped to keep up, but a file's are missing only by damage.
        follows_damage = not at.source.live and at.number > file.last_number + 1
        file.last_number = at.number
        if follows_damage or at.time - file.end > max(_HOLE_SECONDS, _HOLE_FRAMES * interval):
            file.stretches.append([at.time, at.time + interval])
        else:
            file.stretches[-1][1] = max(file.end, at.time + interval)

    def parts(self, first: Timestamp, last: Timestamp) -> list[tuple[int, float, float]]:
        """Each file's index and seconds from `first` to `last`. Files may lie hours apart."""
        head, tail = self._file_of(first.source), self._file_of(last.source)
        end = last.time + 1 / last.source.fps
        if head is tail:
            return [(head.index, first.time, end)]
        between = self.files[head.index + 1 : tail.index]
        return [
            (head.index, first.time, max(first.time, head.end)),
            *((file.index, 0.0, max(0.0, file.end)) for file in between),
            (tail.index, 0.0, end),
        ]

    def _file_of(self, source: Source) -> File:
        file = self._by_source.get(source)
        if file is None:
            file = self._by_source[source] = File(len(self.files), source.name, source.began)
            self.files.append(file)
        return file
