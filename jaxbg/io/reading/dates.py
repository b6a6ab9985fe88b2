"""When a recording was made, according to its own metadata."""

import logging
from collections.abc import Mapping
from datetime import datetime, timezone

# QuickTime's tag comes first: it has the camera's time zone, and survives editing.
_VIDEO_TAGS = ("com.apple.quicktime.creationdate", "creation_time")

_log = logging.getLogger(__name__)


def with_offset(date: datetime) -> datetime:
    """The same moment at a fixed offset, so that sums are right across a change of the clocks."""
    offset = date.utcoffset()
    return date.astimezone() if offset is None else date.astimezone(timezone(offset))


def video_date(metadata: Mapping[str, str], name: str) -> datetime | None:
    """The creation time among a container's tags."""
    tags = {key.lower(): value for key, value in metadata.items()}
    for tag in _VIDEO_TAGS:
        if date := _parse(tags.get(tag, ""), name):
            return date.astimezone() if tag == "creation_time" else date
    return None


def exif_date(original: str, offset: str, name: str) -> datetime | None:
    """The date in EXIF's DateTimeOriginal and OffsetTimeOriginal, which may be blank."""
    return _parse(original.strip("\0 :").replace(":", "-", 2) + offset.strip("\0 :"), name)


def _parse(text: str, name: str) -> datetime | None:
    # A device whose clock was never set counts from one of these years.
    if not text or text.startswith(("0000", "1904", "1970")):
        return None
    try:
        return with_offset(datetime.fromisoformat(text.strip()))
    except ValueError, OverflowError, OSError:
        _log.warning("%s: its date, %r, cannot be read", name, text)
        return None
