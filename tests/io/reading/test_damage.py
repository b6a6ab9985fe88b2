import re

import numpy as np
import pytest
from PIL import Image

from jaxbg.io import Recording
from tests.io.footage import blank, write_video

LENGTH = 80
FRAMES = np.random.default_rng(0).integers(0, 256, (LENGTH, 6, 8, 3), np.uint8)
FRAMES = (FRAMES // 8 + FRAMES[0] // 2).repeat(8, axis=1).repeat(8, axis=2)
X264 = ("libx264", "yuv420p", {"g": "10", "qp": "10", "sc_threshold": "0", "b_strategy": "0"})
X265 = ("libx265", "yuv420p", {"x265-params": "keyint=10:qp=10:log-level=none"})
MPEG = {"g": "10", "qmax": "2", "sc_threshold": "1000000000"}
VP9 = ("libvpx-vp9", "yuv420p", {"g": "10", "lossless": "1", "cpu-used": "8"})
FORMS = {
    "h264.mp4": X264,
    "vp9.mp4": VP9,
    "h264.ts": X264,
    "hevc.ts": X265,
    "mpeg2.ts": ("mpeg2video", "yuv420p", MPEG),
    "mpeg2.mpg": ("mpeg2video", "yuv420p", MPEG),
    "b-frames.mpg": ("mpeg2video", "yuv420p", {**MPEG, "bf": "2"}),
    "h264.mkv": X264,
    "ffv1.mkv": ("ffv1", "bgr0", {}),
    "vp9.webm": VP9,
    "mpeg4.avi": ("mpeg4", "yuv420p", MPEG),
    "b-frames.avi": ("mpeg4", "yuv420p", {**MPEG, "bf": "2"}),
    "h264.avi": X264,
    "mjpeg.avi": ("mjpeg", "yuvj420p", {"qmax": "2"}),
    "a.gif": ("gif", "rgb8", {}),
    "raw.h264": X264,
}
UNPLACEABLE = ("a.gif", "raw.h264")


def write(folder, name, **how):
    codec, layout, options = FORMS[name]
    return write_video(folder / name, FRAMES, codec, layout, 25, options=options, **how)


def read(path, **options):
    """The frames by number, and the numbers that were reported."""
    errors, reported = [], set()
    frames = {
        frame.at.number: frame for frame in Recording(path, on_damage=errors.append, **options)
    }
    for error in errors:
        first, last = re.search(r"frames (?:from )?(\d+) (?:on|to (\d+))", str(error)).groups()
        reported |= set(range(int(first), int(last) + 1 if last else LENGTH))
    return frames, reported


def check(frames, reported, whole, first=0):
    for number in set(range(first, LENGTH)) - reported:
        np.testing.assert_array_equal(frames[number].pixels, whole[number].pixels)
        assert frames[number].at.time == pytest.approx(whole[number].at.time)


@pytest.mark.parametrize("cores", [2, 8])
@pytest.mark.parametrize("name", FORMS)
def test_each_frame_keeps_its_number_or_is_reported(name, cores, tmp_path, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    path = write(tmp_path, name)
    data, (whole, reported) = path.read_bytes(), read(path)
    assert (len(whole), reported) == (LENGTH, set())
    for stretch in [(0.4, 0.6), (0.31, 0.37), (0.47, 0.66)]:
        path.write_bytes(data)
        frames, reported = read(blank(path, *stretch))
        check(frames, reported, whole)
        assert 0 not in reported
        if name not in UNPLACEABLE:
            assert LENGTH - 1 not in reported
            assert not reported & set(frames)
            check(*read(path, start=2.8), whole, first=70)


@pytest.mark.parametrize("name", ["h264.ts", "h264.mkv", "vp9.webm", "mpeg4.avi", "a.gif"])
@pytest.mark.parametrize("pause", [0.04, 1.0, 30.0])
def test_pauses_are_not_damage(name, pause, tmp_path):
    times = np.cumsum([0, *[pause if step % 10 in (3, 9) else 0.04 for step in range(LENGTH - 1)]])
    frames, reported = read(write(tmp_path, name, times=times))
    assert (list(frames), reported) == (list(range(LENGTH)), set())


def test_a_gif_with_pauses_and_a_comment_is_sound(tmp_path):
    first, *rest = map(Image.fromarray, FRAMES[:4])
    how = {"duration": [40, 3000, 40, 900], "comment": bytes(300), "loop": 0}
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, **how)
    assert len(list(Recording(tmp_path / "a.gif"))) == 4


def test_a_webm_with_alpha_and_pauses_is_sound(tmp_path):
    times = np.arange(20) ** 2 / 10
    path = write_video(tmp_path / "a.webm", FRAMES[:20], "libvpx-vp9", "yuva420p", times=times)
    assert len(list(Recording(path))) == 20


def test_transport_streams_laid_end_to_end_are_sound(tmp_path):
    path = write(tmp_path, "h264.ts")
    path.write_bytes(2 * path.read_bytes())
    assert len(list(Recording(path))) == 2 * LENGTH


@pytest.mark.parametrize("name", ["h264.mp4", "mpeg4.avi", "h264.mkv", "h264.ts"])
def test_a_variable_rate_is_numbered_right_or_said_not_to_be(name, tmp_path):
    path = write(tmp_path, name, times=np.cumsum([0, *[0.04, 0.04, 0.4] * LENGTH])[:LENGTH])
    whole, _ = read(path)
    frames, reported = read(blank(path, 0.15, 0.25))
    check(frames, reported, whole)
    assert (LENGTH - 1 in reported) == name.endswith(("mkv", "ts"))


def test_an_avi_without_an_index_says_that_numbers_may_be_wrong(tmp_path):
    path = write(tmp_path, "mpeg4.avi")
    path.write_bytes(path.read_bytes().rpartition(b"idx1")[0])
    whole, _ = read(path)
    check(*read(blank(path)), whole)


def test_a_blank_between_the_fragments_of_an_mp4_is_reported(tmp_path):
    path = write(tmp_path, "h264.mp4", muxing={"movflags": "frag_keyframe+delay_moov"})
    whole, _ = read(path)
    data = path.read_bytes()
    start = (data.index(b"moof", len(data) // 2) - 4.5) / len(data)
    check(*read(blank(path, start, start + 0.05)), whole)
