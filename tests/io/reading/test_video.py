import threading

import av
import numpy as np
import pytest

from jaxbg._base.errors import JaxbgError
from jaxbg.io import Recording, read_frames
from jaxbg.io.reading.connections import Connection
from jaxbg.io.reading.live import Camera
from jaxbg.io.reading.video import VideoFile, open_video
from tests.io.footage import crossing, write_video

FRAMES = crossing(4, visits=[(0, 4)])
SIGNS = [(1, 1), (1, -1), (-1, 1), (-1, -1)]


@pytest.mark.parametrize(
    ("a", "b", "c", "d"), [(x, 0, 0, y) for x, y in SIGNS] + [(0, x, y, 0) for x, y in SIGNS]
)
def test_every_display_matrix_is_followed(a, b, c, d, tmp_path):
    matrix = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    path = write_video(tmp_path / "a.mov", FRAMES, "png", "rgb24", matrix=matrix)
    rows, columns = np.indices(FRAMES.shape[1:3])
    x, y = a * columns + c * rows, b * columns + d * rows  # as ISO 14496-12 defines it
    shown = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1, 3), np.uint8)
    shown[y - y.min(), x - x.min()] = FRAMES[0]
    np.testing.assert_array_equal(next(read_frames(path)), shown)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.h264", "libx264", 4),
        ("a.hevc", "libx265", 4),
        ("a.mjpeg", "mjpeg", 4),
        ("a.mkv", "mjpeg", 10),
    ],
)
def test_only_raw_streams_take_the_given_rate(name, codec, rate, tmp_path):
    path = write_video(tmp_path / name, FRAMES, codec, "yuvj420p")
    source = VideoFile(name, open_video(str(path), name), fps=4)
    times = [picture.time for picture in source.pictures(0.01, pytest.fail)]
    assert source.fps == rate
    np.testing.assert_allclose(times, np.arange(4) / rate)


@pytest.mark.parametrize(("space", "name"), [(8, "YCgCo"), (10, "BT.2020"), (14, "ICtCp")])
def test_a_colour_space_that_cannot_be_converted_is_named(space, name, tmp_path):
    odd = write_video(tmp_path / "odd.mkv", FRAMES, "ffv1", "yuv444p")
    picture = next(VideoFile("odd", open_video(str(odd), "odd")).pictures(0, pytest.fail))
    picture.render.args[0].colorspace = space
    with pytest.raises(JaxbgError, match=f"odd: .*{name}"):
        picture.render(picture.size)


def test_ycgco_does_not_stop_the_other_inputs(tmp_path):
    options = {"x264-params": "colormatrix=YCgCo"}
    odd = write_video(tmp_path / "odd.h264", FRAMES, "libx264", "yuv420p", options=options)
    errors = []
    frames = list(
        Recording([odd, write_video(tmp_path / "a.mkv", FRAMES)], on_damage=errors.append)
    )
    assert len(frames) == len(FRAMES)
    assert "YCgCo" in str(errors[0])


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mov"])
def test_badly_encoded_tags_do_not_stop_a_file(name, tmp_path):
    path = write_video(
        tmp_path / name, FRAMES, "mjpeg", "yuvj420p", metadata={"title": "cafe du nord"}
    )
    path.write_bytes(path.read_bytes().replace(b"cafe du", b"caf\xe9 du"))
    assert len(list(read_frames(path))) == len(FRAMES)


@pytest.mark.parametrize("is_cover", [False, True])
def test_a_second_video_stream_is_named_unless_it_is_cover_art(is_cover, tmp_path, caplog):
    with av.open(tmp_path / "a.mp4", "w") as container:
        streams = [container.add_stream("png", 10, width=64, height=48) for _ in range(2)]
        if is_cover:
            streams[1].disposition = av.stream.Disposition.attached_pic.value
        for stream in streams:
            stream.codec_context.pix_fmt = "rgb24"
        for stream in streams:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(FRAMES[0])) + stream.encode())
    assert len(list(read_frames(tmp_path / "a.mp4"))) == 1
    assert ("first of its 2 video streams" in caplog.text) != is_cover


def test_a_camera_whose_thread_fails_is_reported(tmp_path, monkeypatch):
    def fail(_):
        raise MemoryError

    monkeypatch.setattr(Camera, "_play_once", fail)
    with av.open(write_video(tmp_path / "a.mkv", FRAMES)) as container:
        camera, errors = Camera("gate", Connection(container, False), None, threading.Event()), []
        assert not list(camera.pictures(0, errors.append))
    assert list(map(str, errors)) == ["gate: reading stopped on an unexpected MemoryError"]
