"""Opening a URL or a webcam, and finding out whether it holds a file or a stream."""

import contextlib
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from av.container import InputContainer

from jaxbg._base.errors import JaxbgError
from jaxbg.io.reading import hls
from jaxbg.io.reading.tls import certificate_fault, trusted_roots
from jaxbg.io.reading.urls import shown
from jaxbg.io.reading.video import open_video
from jaxbg.io.reading.web import Body, Client, FetchError, RangedFile, SpooledFile

TIMEOUT_SECONDS = 10.0
# A healthy playlist sends nothing for as long as a segment lasts.
_PLAYLIST_TIMEOUT_SECONDS = 60.0
# It keeps a stream's first frames from arriving late.
_SHORT_PROBE = {"analyzeduration": "500000"}


class Connection(NamedTuple):
    container: InputContainer
    is_finite: bool
    playlist: hls.Playlist | None = None
    hang_up: Callable[[], None] = lambda: None
    """Closes the file that the container reads, which PyAV leaves open."""


def connect(address: str, stop: threading.Event, verify_tls: bool) -> Connection:
    name = shown(address)
    scheme, separator, rest = address.partition("://")
    if not separator:
        return Connection(_open_webcam(address.removeprefix("webcam:"), name), is_finite=False)
    url = f"{scheme.lower()}://{rest}"
    if not url.startswith("http"):
        container = _open_rtsp(url, name, verify_tls)
        return Connection(container, bool(container.duration))
    try:
        return _open_http(url, name, stop, verify_tls)
    except FetchError as error:
        raise JaxbgError(f"{name}: cannot be read as video ({error.strerror})") from None


def _open_webcam(device: str, name: str) -> InputContainer:
    if sys.platform == "darwin":
        return open_video(device, name, format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return open_video(f"video={device}", name, format="dshow")
    return open_video(f"/dev/video{device}" if device.isdigit() else device, name, format="v4l2")


def _open_rtsp(url: str, name: str, verify_tls: bool) -> InputContainer:
    options = {"rtsp_transport": "tcp", **_SHORT_PROBE}  # TCP loses no packets.
    options |= {"tls_verify": str(int(verify_tls)), "ca_file": trusted_roots()}
    try:
        return open_video(url, name, container_options=options, timeout=TIMEOUT_SECONDS)
    except JaxbgError:
        is_checked = verify_tls and url.startswith("rtsps")
        if is_checked and (fault := certificate_fault(url, TIMEOUT_SECONDS)):
            raise JaxbgError(f"{name}: cannot be read as video ({fault})") from None
        raise


def _open_http(url: str, name: str, stop: threading.Event, verify_tls: bool) -> Connection:
    def open_file(file: Any, options: dict[str, str], **how: Any) -> InputContainer:
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(file.close)
            # Whatever the reply names, FFmpeg is to fetch nothing by itself.
            options = {"protocol_whitelist": "none", **options}
            container = open_video(file, name, container_options=options, **how)
            on_failure.pop_all()
        return container

    client = Client(verify_tls, TIMEOUT_SECONDS)
    body = Body(client.get(url))
    head = body.peek(64)
    if head.startswith(hls.SIGNATURE):
        playlist = hls.Playlist(name, client)
        options = {"http_persistent": "0", "http_multiple": "0", **_SHORT_PROBE}
        options["live_start_index"] = str(-hls.SEGMENTS_BEHIND)
        how = {"format": "hls", "io_open": playlist.open, "timeout": _PLAYLIST_TIMEOUT_SECONDS}
        container = open_file(playlist.file(body.name, body.read_all()), options, **how)
        playlist.is_playing = not container.duration
        return Connection(container, bool(container.duration), playlist)
    if body.length is not None and body.has_ranges:
        ranged = RangedFile(body, client)
        return Connection(open_file(ranged, {}), is_finite=True, hang_up=ranged.close)
    is_mp4_with_index_last = head[4:8] == b"ftyp" and b"mdat" in head
    if body.length is not None or is_mp4_with_index_last:
        spooled = SpooledFile(body, stop)
        return Connection(open_file(spooled, {}), is_finite=True, hang_up=spooled.close)
    container = open_file(body, _SHORT_PROBE)
    return Connection(container, bool(container.duration), hang_up=body.close)
