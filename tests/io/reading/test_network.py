import contextlib
import errno
import itertools
import os
import shutil
import threading
import time
from datetime import datetime, timedelta

import av
import numpy as np
import pytest
import trustme
from cryptography.hazmat.primitives import ciphers, padding

from jaxbg import JaxbgError
from jaxbg.cli.main import main
from jaxbg.io import Recording, read_frames
from jaxbg.io.reading import live
from jaxbg.io.reading.live import open_url
from tests.cli.cameras import camera
from tests.io.footage import crossing, write_pictures, write_video
from tests.io.reading.servers import Lengthless, Ranged, Stock, website

FPS, SEGMENTS = 25, 6


def video(path, codec="libx264", length=60, **how):
    """Larger than FFmpeg's buffers, inside which it can go back on any server."""
    frames = np.random.default_rng(0).integers(0, 256, (length, 96, 128, 3), np.uint8)
    return write_video(path, frames, codec, "yuv420p", FPS, **how)


@contextlib.contextmanager
def opened(url, **options):
    """A source and its pictures. The timer only ends a test that would hang."""
    stop = threading.Event()
    timer = threading.Timer(30, stop.set)
    source = open_url(url, stop, **options)
    timer.start()
    try:
        with contextlib.closing(source.pictures(0, pytest.fail)) as pictures:
            yield source, pictures
    finally:
        timer.cancel()


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError


def assert_same(pictures, path):
    np.testing.assert_array_equal([p.render(p.size) for p in pictures], list(read_frames(path)))


def assert_read_as_a_file(url, path, **options):
    with opened(url, **options) as (source, pictures):
        assert not source.live
        assert_same(pictures, path)


@pytest.mark.parametrize("handler", [Stock, Ranged])
@pytest.mark.parametrize("name", ["a.ts", "a.h264", "a.mpg", "a.mkv", "a.avi", "a.mp4", "fast.mp4"])
def test_a_file_on_a_server_is_read_once_and_whole(name, handler, tmp_path):
    muxing = {"movflags": "faststart"} if name == "fast.mp4" else {}
    path = video(tmp_path / name, "mpeg2video" if name == "a.mpg" else "libx264", muxing=muxing)
    with website(tmp_path, handler) as site:
        assert_read_as_a_file(f"{site.url}/{name}", path)
    assert handler is Ranged or len(site.requests) == 1


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_file_whose_size_is_not_stated_is_read_whole(name, tmp_path):
    path = video(tmp_path / name)
    with website(tmp_path, Lengthless) as site:
        assert_read_as_a_file(f"{site.url}/{name}", path)


@pytest.mark.parametrize("name", ["a.ts", "a.h264", "a.mkv"])
def test_a_download_that_breaks_off_is_reported(name, tmp_path, capfd):
    class Breaking(Stock):
        def answer(self):
            data = self.data()
            self.reply(200, data[: len(data) // 376 * 188], Content_Length=len(data))

    video(tmp_path / name)
    with website(tmp_path, Breaking) as site, pytest.raises(JaxbgError, match=name):
        list(read_frames(f"{site.url}/{name}"))
    assert not capfd.readouterr().err


def test_a_login_answers_digest_and_is_not_sent_to_another_server(tmp_path):
    class Guarded(Stock):
        def answer(self):
            if 'Digest username="m@e"' in self.headers.get("Authorization", ""):
                self.reply(302, Location=f"{store.url}/a.ts")
            else:
                self.reply(401, WWW_Authenticate='Digest realm="camera", nonce="1", qop="auth"')

    path = video(tmp_path / "a.ts", length=5)
    with website(tmp_path) as store, website(tmp_path, Guarded) as site:
        assert_read_as_a_file(site.url.replace("//", "//m%40e:abc@"), path)
    assert not any("Basic" in str(headers) for _, headers in site.requests)
    assert not any(headers["Authorization"] for _, headers in store.requests)


def test_a_multipart_camera_is_hung_up_on_while_its_frames_are_still_held(tmp_path):
    gone = threading.Event()

    class Multipart(Stock):
        def answer(self):
            self.reply(200, Content_Type="multipart/x-mixed-replace; boundary=x")
            head = b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
            with contextlib.suppress(OSError):
                while not time.sleep(0.005):
                    self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
            gone.set()

    jpeg = (write_pictures(tmp_path, crossing(1), "{}.jpg") / "0.jpg").read_bytes()
    with website(tmp_path, Multipart) as site:
        with contextlib.closing(iter(Recording(f"{site.url}/video.cgi"))) as frames:
            frame = next(frames)
        assert frame.at.source.live and gone.wait(30)


def test_mjpeg_is_a_camera_with_the_rate_that_is_given(tmp_path):
    write_video(tmp_path / "a.mjpg", crossing(), "mjpeg", "yuvj420p")
    with (
        website(tmp_path, Lengthless) as site,
        opened(f"{site.url}/a.mjpg", fps=7) as (source, pictures),
    ):
        assert source.live and source.fps == 7 and next(pictures).size == (64, 48)


@pytest.fixture
def stream(tmp_path):
    """A recording, and its one-second segments `0.ts`, `1.ts` and so on."""
    options = {"g": str(FPS), "sc_threshold": "0"}
    whole = write_video(
        tmp_path / "whole.ts", crossing(SEGMENTS * FPS), "libx264", "yuv420p", FPS, options=options
    )
    how = {"format": "segment", "options": {"segment_time": "0.99"}}
    with av.open(whole) as source, av.open(str(tmp_path / "%d.ts"), "w", **how) as segments:
        copy = segments.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = copy
                segments.mux(packet)
    return whole


def publish(folder, numbers, ended=False, entry="{}.ts".format):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", f"#EXT-X-MEDIA-SEQUENCE:{numbers[0]}"]
    lines += [f"#EXTINF:1.0,\n{entry(number)}" for number in numbers] + ["#EXT-X-ENDLIST"] * ended
    (folder / "new").write_text("\n".join(lines) + "\n")
    (folder / "new").replace(folder / "a.m3u8")


def test_live_hls_waits_for_a_stalled_reader_and_keeps_its_times(stream, tmp_path, caplog):
    publish(tmp_path, range(3))
    with website(tmp_path) as site, opened(f"{site.url}/a.m3u8") as (source, pictures):
        read = [next(pictures)]
        assert source.live and source.began < datetime.now().astimezone() - timedelta(seconds=3)
        publish(tmp_path, range(3, 6), ended=True)
        wait_until(lambda: "/5.ts" in dict(site.requests))
        read += itertools.islice(pictures, SEGMENTS * FPS - 1)
        wait_until(lambda: "left a recording" in caplog.text)
    assert_same(read, stream)
    assert not source.dropped
    np.testing.assert_allclose([picture.time for picture in read], np.arange(len(read)) / FPS)


def test_a_missing_segment_is_named_and_counted(stream, tmp_path, caplog):
    publish(tmp_path, range(3))
    (tmp_path / "3.ts").unlink()
    with website(tmp_path) as site, opened(f"{site.url}/a.m3u8") as (source, pictures):
        publish(tmp_path, range(6))
        read = list(itertools.islice(pictures, 4 * FPS))
    assert "404" in caplog.text and source.dropped == FPS
    assert (read[-1].number, read[-1].time) == (5 * FPS - 1, pytest.approx(5 - 1 / FPS))


def test_hls_repeats_no_frame_after_a_lost_connection(stream, tmp_path, caplog):
    publish(tmp_path, range(3))
    with website(tmp_path) as site, opened(f"{site.url}/a.m3u8") as (_, pictures):
        (tmp_path / "a.m3u8").unlink()
        read = list(itertools.islice(pictures, 3 * FPS - 2))  # The decoder may hold two.
        wait_until(lambda: "trying again" in caplog.text)
        publish(tmp_path, range(1, 4))
        read += itertools.islice(pictures, 20)
    expected = list(read_frames(stream))[: len(read)]
    np.testing.assert_array_equal([picture.render(picture.size) for picture in read], expected)
    np.testing.assert_allclose([picture.time for picture in read], np.arange(len(read)) / FPS)


@pytest.mark.parametrize("handler", [Stock, Ranged])
def test_hls_segments_may_be_parts_of_one_file(stream, handler, tmp_path):
    parts = [(tmp_path / f"{number}.ts").read_bytes() for number in range(SEGMENTS)]
    (tmp_path / "all.ts").write_bytes(b"".join(parts))

    def entry(number):
        return f"#EXT-X-BYTERANGE:{len(parts[number])}@{sum(map(len, parts[:number]))}\nall.ts"

    publish(tmp_path, range(SEGMENTS), ended=True, entry=entry)
    (tmp_path / "top").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\na.m3u8\n")
    with website(tmp_path, handler) as site:
        assert_read_as_a_file(f"{site.url}/top", stream)


def test_hls_segments_may_be_encrypted(stream, tmp_path):
    (tmp_path / "key").write_bytes(key := os.urandom(16))
    for number in range(SEGMENTS):
        path, padder = tmp_path / f"{number}.ts", padding.PKCS7(128).padder()
        cipher = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(number.to_bytes(16)))
        padded = padder.update(path.read_bytes()) + padder.finalize()
        path.write_bytes(cipher.encryptor().update(padded))
    entry = '#EXT-X-KEY:METHOD=AES-128,URI="key"\n{}.ts'.format
    publish(tmp_path, range(SEGMENTS), ended=True, entry=entry)
    with website(tmp_path) as site:
        assert_read_as_a_file(f"{site.url}/a.m3u8", stream)


@pytest.fixture
def authority(tmp_path, monkeypatch):
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    return trusted


@pytest.fixture(params=["unknown issuer", "another host"])
def bad_certificate(request, authority):
    if request.param == "another host":
        return authority.issue_cert("camera.example")
    return trustme.CA().issue_cert("127.0.0.1")


def refused():
    return pytest.raises(JaxbgError, match=r"certificate.*--insecure.*verify_tls=False")


@pytest.mark.filterwarnings("error")
def test_https_needs_a_good_certificate(authority, bad_certificate, tmp_path):
    path = video(tmp_path / "a.mp4", length=5)
    with website(tmp_path, certificate=authority.issue_cert("127.0.0.1")) as site:
        assert_read_as_a_file(f"{site.url}/a.mp4", path)
    with website(tmp_path, certificate=bad_certificate) as site:
        with refused():
            next(read_frames(f"{site.url}/a.mp4"))
        assert not site.requests
        assert_read_as_a_file(f"{site.url}/a.mp4", path, verify_tls=False)


def test_the_command_names_its_option_for_a_self_signed_certificate(
    bad_certificate, tmp_path, capsys
):
    video(tmp_path / "a.mp4", length=5)
    with website(tmp_path, certificate=bad_certificate) as site:
        command = ["regions", f"{site.url}/a.mp4?p=secret", "-o", str(tmp_path / "grid.png")]
        assert main(command) == 1
        assert "--insecure" in (message := capsys.readouterr().err)
        assert "secret" not in message
        assert main([*command, "--insecure"]) == 0


def test_hls_segments_need_a_good_certificate(bad_certificate, stream, tmp_path, capfd):
    with website(tmp_path) as site, website(tmp_path, certificate=bad_certificate) as store:
        publish(tmp_path, range(SEGMENTS), ended=True, entry=f"{store.url}/{{}}.ts".format)
        with refused():
            next(read_frames(f"{site.url}/a.m3u8"))
        assert not store.requests
        assert_read_as_a_file(f"{site.url}/a.m3u8", stream, verify_tls=False)
    assert not capfd.readouterr().err


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg serves the stream")
def test_rtsps_needs_a_good_certificate(authority, bad_certificate, tmp_path):
    path = write_video(tmp_path / "a.mkv", crossing(), fps=FPS)
    with camera(path, "rtsps", bad_certificate) as server:
        with refused():
            next(read_frames(server.url))
        assert not server.plays
        with opened(server.url, verify_tls=False) as (_, pictures):
            next(pictures)
    with camera(path, "rtsps", authority.issue_cert("127.0.0.1")) as server:
        next(read_frames(server.url))


class Webcam:
    """Stands in for a device, with a file's packets. It has none ready at every other call."""

    duration = None

    def __init__(self, path, monkeypatch):
        self._container = av.open(path)
        self._packets = self._container.demux()
        self.is_drained = False
        real = av.open
        monkeypatch.setattr(
            av, "open", lambda file, mode, **how: self if mode == "r" else real(file, mode, **how)
        )

    def __getattr__(self, name):
        return getattr(self._container, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def demux(self):
        packets = list(itertools.islice(self._packets, 1))
        yield from packets
        self.is_drained = not packets
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")


def test_a_webcam_with_no_frame_ready_is_not_lost_until_it_stays_silent(
    tmp_path, monkeypatch, caplog
):
    Webcam(write_video(tmp_path / "a.mkv", crossing(20)), monkeypatch)
    with contextlib.closing(iter(Recording("webcam:0"))) as frames:
        for frame in frames:
            assert not caplog.text
            if frame.at.number == 19:
                break
        monkeypatch.setattr(live, "TIMEOUT_SECONDS", 0)
        wait_until(lambda: "connection lost (timed out)" in caplog.text)


def test_the_backlog_is_bounded_in_bytes_whatever_the_rate(tmp_path, monkeypatch):
    webcam = Webcam(write_video(tmp_path / "a.nut", crossing(50), fps=10**6), monkeypatch)
    monkeypatch.setattr(live, "BACKLOG_SECONDS", 1000)
    monkeypatch.setattr(live, "BACKLOG_BYTES", 5 * 64 * 48 * 4)
    with opened("webcam:0") as (source, pictures):
        next(pictures)
        wait_until(lambda: webcam.is_drained)
        assert next(pictures).number >= 45
        assert source.dropped >= 44
