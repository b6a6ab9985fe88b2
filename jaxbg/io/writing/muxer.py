"""A media file that stays playable however its writing ends."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import av

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import naming_errors

# Written in fragments, these stay playable when the disk fills or the power fails. A fragment
# waits in memory, so its size is limited where key frames are far apart.
_FRAGMENTED = {"movflags": "frag_keyframe+delay_moov+default_base_moof", "frag_size": str(2**25)}


class Muxer:
    """Add the streams to `container`, and then write their packets."""

    def __init__(self, path: Path) -> None:
        self.path = path
        options = _FRAGMENTED if path.suffix.lower() in (".mp4", ".m4v", ".mov") else {}
        with naming_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            # Given a path, PyAV would not report that its last write failed.
            self._file = path.open("wb", buffering=0)
            self.container = av.open(self._file, "w", container_options=options)

    @property
    def is_open(self) -> bool:
        """False once it is closed, or a write has failed."""
        return not self._file.closed

    def write(self, packets: Iterable[av.Packet]) -> None:
        with self._closing_on_error():
            for packet in packets:
                self.container.mux(packet)

    def close(self) -> None:
        with self._closing_on_error(), self._file:
            self.container.close()

    def abandon(self) -> None:
        """Close the file without writing any more."""
        self._file.close()

    @contextlib.contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            with naming_errors(self.path):
                yield
        except OSError:
            self.abandon()
            raise
        except av.FFmpegError as error:
            self.abandon()
            raise JaxbgError(f"{self.path}: cannot be written ({error.strerror})") from None
