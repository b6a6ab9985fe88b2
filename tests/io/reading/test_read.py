import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from jaxbg import presets
from jaxbg._base.errors import JaxbgError
from jaxbg.io import Recording, Watch, read_frames
from jaxbg.io.reading.inputs import find_inputs
from tests.io.footage import crossing, cut, write_pictures, write_video

H264 = {"codec": "libx264", "layout": "yuv420p"}
ODD = crossing(12, visits=[(3, 9)], size=(45, 33)) // 52 * 52  # few enough colours for a palette


def read(inputs, **options):
    return np.stack(list(read_frames(inputs, **options)))


def paletted(pixels):
    return Image.fromarray(pixels).convert("P", palette=Image.Palette.ADAPTIVE)


def as_gif(path, frames):
    first, *rest = map(paletted, frames)
    first.save(path, save_all=True, append_images=rest, duration=100)
    return path


def as_tiff(path, frames, **how):
    tifffile.imwrite(path, frames, **how)
    return path


def as_array(path, frames):
    np.save(path, frames)
    return path


def as_files(folder, frames, save):
    for number, pixels in enumerate(frames):
        save(folder / f"frame{number}.png", pixels)
    return folder


def with_alpha(frames):
    return np.concatenate([frames, np.full_like(frames[..., :1], 200)], axis=-1)


LOSSLESS = {
    "mkv": lambda at: write_video(at / "видео 12:30.MKV", ODD),
    "avi": lambda at: write_video(at / "a.avi", ODD),
    "mov": lambda at: write_video(at / "a.mov", ODD, "png", "rgb24"),
    "mp4": lambda at: write_video(at / "a.mp4", ODD, "libx264rgb", "rgb24", options={"qp": "0"}),
    "ts": lambda at: write_video(
        at / "a.ts", ODD, "libx265", "gbrp", options={"x265-params": "lossless=1:log-level=none"}
    ),
    "webm": lambda at: write_video(
        at / "a.webm", ODD, "libvpx-vp9", "gbrp", options={"lossless": "1"}
    ),
    "gif": lambda at: as_gif(at / "a.gif", ODD),
    "tiff": lambda at: as_tiff(at / "a.TIF", ODD, photometric="rgb", compression="lzw"),
    "planar tiff": lambda at: as_tiff(
        at / "a.tiff", np.moveaxis(ODD, -1, 1), photometric="rgb", planarconfig="separate"
    ),
    "npy": lambda at: as_array(at / "a.npy", ODD),
    "folder": lambda at: write_pictures(at / "图片 [1]", ODD, "Frame {}.PNG"),
    "bmp glob": lambda at: write_pictures(at, ODD, "{}.bmp") / "*.bmp",
    "tiff folder": lambda at: write_pictures(at, ODD, "{}.tif"),
    "shell's list": lambda at: sorted(write_pictures(at, ODD).iterdir()),
    "alpha": lambda at: write_pictures(at, with_alpha(ODD)),
    "palette": lambda at: as_files(at, ODD, lambda path, pixels: paletted(pixels).save(path)),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_the_same_frames_at_any_scale(form, tmp_path):
    inputs = LOSSLESS[form](tmp_path)
    np.testing.assert_array_equal(read(inputs), ODD)
    halved = [Image.fromarray(frame).resize((22, 16), Image.Resampling.BOX) for frame in ODD]
    np.testing.assert_array_equal(read(inputs, scale=0.5), np.stack(halved))


@pytest.mark.parametrize("shape", [(5, 9, 11), (5, 9, 11, 3)], ids=["grey", "colour"])
@pytest.mark.parametrize("form", ["mkv", "tiff", "png", "big-endian npy"])
def test_16_bits_are_kept(form, shape, tmp_path):
    frames = np.random.default_rng(0).integers(0, 65536, shape, np.uint16)
    grey = len(shape) == 3
    inputs = {
        "mkv": lambda: write_video(
            tmp_path / "a.mkv", frames, layout="gray16le" if grey else "gbrp16le"
        ),
        "tiff": lambda: as_tiff(tmp_path / "a.tif", frames),
        "png": lambda: as_files(tmp_path, frames, imagecodecs.imwrite),
        "big-endian npy": lambda: as_array(tmp_path / "a.npy", frames.astype(">u2")),
    }[form]()
    np.testing.assert_array_equal(read(inputs), frames, strict=True)


def test_stray_files_are_passed_over(tmp_path):
    write_pictures(tmp_path, ODD)
    for name in ("Thumbs.db", "._0.png", "notes.txt"):
        (tmp_path / name).write_bytes(b"stray")
    (tmp_path / "more.png").mkdir()
    np.testing.assert_array_equal(read(tmp_path), ODD)


def test_a_folder_of_recordings_is_its_videos_in_order_and_then_its_pictures(tmp_path):
    for name in ("cam10.mp4", "cam2.mkv", "cover.jpg"):
        (tmp_path / name).touch()
    found = [item.name for item in find_inputs([tmp_path])]
    assert found == [str(tmp_path / "cam2.mkv"), str(tmp_path / "cam10.mp4"), str(tmp_path)]


def test_grey_pictures_among_colour_ones_become_colour(tmp_path):
    frames = read(write_pictures(tmp_path, [ODD[0], ODD[1][..., 0]]))
    np.testing.assert_array_equal(frames[1], ODD[1][..., [0, 0, 0]])


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotated_video_comes_out_upright(turns, tmp_path):
    stored = crossing(3, visits=[(0, 3)])
    path = write_video(tmp_path / "a.mov", stored, **H264, rotation=90 * turns)
    upright = np.rot90(stored, turns, axes=(1, 2))
    assert np.abs(read(path) - upright.astype(int)).mean() < 4
    assert np.abs(read(path, scale=0.5) - upright[:, ::2, ::2].astype(int)).mean() < 6


def test_rotated_jpeg_comes_out_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(ODD[0]).save(tmp_path / "a.jpg", exif=exif)
    assert read(tmp_path).shape == (1, 45, 33, 3)


def test_variable_rate_keeps_its_timestamps(tmp_path):
    times = np.cumsum([0, 0.04, 0.5, 0.1, 0.04, 2.0, 0.04, 0.3])
    path = write_video(tmp_path / "a.mp4", crossing(8), **H264, times=times)
    np.testing.assert_allclose([frame.at.time for frame in Recording(path)], times, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"g": "8"}),
        ("a.ts", "libx264", {"g": "8"}),
        ("a.avi", "libx264", {"g": "8"}),
        ("a.mkv", "libx265", {"x265-params": "keyint=7:open-gop=1:log-level=none"}),
    ],
)
def test_a_stretch_has_the_frames_and_numbers_of_the_whole(name, codec, options, tmp_path):
    path = write_video(tmp_path / name, crossing(), codec, "yuv420p", options=options)
    whole = read(path)
    for first in (7, 14, 16, 23):
        stretch = list(Recording(path, start=first / 10, end=3.0))
        assert [frame.at.number for frame in stretch] == list(range(first, 30))
        np.testing.assert_allclose([frame.at.time for frame in stretch], np.arange(first, 30) / 10)
        np.testing.assert_array_equal([frame.pixels for frame in stretch], whole[first:30])


def test_joined_files_share_one_clock(tmp_path):
    parts = [write_video(tmp_path / "a.mkv", ODD), as_array(tmp_path / "b.npy", ODD)] * 2
    moments = [frame.at for frame in Recording(parts, fps=10, start=2.6, end=3.8)]
    assert [at.position for at in moments] == list(range(26, 38))
    assert [at.number for at in moments] == [*range(2, 12), 0, 1]
    np.testing.assert_allclose([at.clock for at in moments], np.arange(26, 38) / 10)


TRUNCATED = {
    "a.mkv": lambda path, frames: write_video(path, frames),
    "a.avi": lambda path, frames: write_video(path, frames),
    "a.mp4": lambda path, frames: write_video(
        path, frames, "libx264rgb", "rgb24", options={"qp": "0"}, muxing={"movflags": "faststart"}
    ),
    "a.ts": lambda path, frames: write_video(
        path, frames, "libx264rgb", "rgb24", options={"qp": "0"}
    ),
    "a.tif": lambda path, frames: as_tiff(path, frames, photometric="rgb", compression="zlib"),
    "a.npy": as_array,
}


@pytest.mark.parametrize("share", [0.31, 0.58, 0.89])
@pytest.mark.parametrize("name", TRUNCATED)
def test_a_truncated_file_gives_its_frames_and_then_says_where(name, share, tmp_path):
    frames = crossing()
    path = cut(TRUNCATED[name](tmp_path / name, frames), share)
    kept = []
    with pytest.raises(JaxbgError, match=name) as caught:
        kept.extend(read_frames(path))
    assert f"frame {len(kept)}" in str(caught.value)
    assert abs(len(kept) - share * len(frames)) < 4
    np.testing.assert_array_equal(kept, frames[: len(kept)])


def test_reading_can_go_on_after_damage(tmp_path):
    frames = crossing()
    options = {"qp": "0", "g": "10"}
    path = write_video(tmp_path / "a.mp4", frames, "libx264rgb", "rgb24", options=options)
    data = bytearray(path.read_bytes())
    start = int(len(data) * 0.33)
    data[start : start + len(data) // 30] = bytes(len(data) // 30)
    path.write_bytes(data)
    errors = []
    kept = {frame.at.number: frame.pixels for frame in Recording(path, on_damage=errors.append)}
    assert len(errors) == 1
    assert "damaged at frame 1" in str(errors[0])
    for number in [*range(10), *range(20, 40)]:
        np.testing.assert_array_equal(kept[number], frames[number])


def test_a_change_of_size_names_the_frame(tmp_path, caplog):
    write_pictures(tmp_path, [ODD[0], ODD[1], ODD[2][:20]])
    assert [len(frame) for frame in read_frames(tmp_path)] == [33, 33, 20]
    assert "from 45x33 to 45x20 at frame 2 (2.png)" in caplog.text


def test_a_grey_input_does_not_turn_the_next_one_grey(tmp_path):
    grey, colour = tmp_path / "grey.npy", tmp_path / "colour.npy"
    np.save(grey, ODD[:1, ..., 0])
    np.save(colour, ODD[:1])
    assert [frame.ndim for frame in read_frames([grey, colour, grey])] == [2, 3, 3]


@pytest.mark.parametrize("content", [b"", b"not a picture" * 40], ids=["empty", "text"])
@pytest.mark.parametrize("name", ["a.mp4", "a.png", "a.tif", "a.npy", "a.gif"])
def test_an_unreadable_file_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(JaxbgError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "message"), [("a.mp4", "no such file"), ("*.png", "matches no"), ("", "holds no")]
)
def test_missing_input_is_named(name, message, tmp_path):
    with pytest.raises(JaxbgError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_a_huge_picture_is_refused_from_its_header(side, tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(JaxbgError, match="over the limit"):
        read(tmp_path)


def test_a_huge_video_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 Cmono\nFRAME\n")
    with pytest.raises(JaxbgError, match="12000x12000 are over the limit"):
        read(tmp_path / "a.y4m")


def test_a_narrow_range_of_16_bits_is_read_as_it_is_and_shown_stretched(tmp_path):
    ramp = np.broadcast_to(np.arange(256, dtype=np.uint16), (3, 8, 256))
    path = as_array(tmp_path / "a.npy", 4 * ramp + 7000)
    np.testing.assert_allclose(read(path, levels=(7000, 8020)), ramp / 255, atol=1e-6)
    np.testing.assert_array_equal(read(path), 4 * ramp + 7000)
    for frame in Recording(path):
        assert np.ptp(frame.original()) > 180
        np.testing.assert_allclose(255 * frame.preview(1), frame.original()[..., 0], atol=0.51)


def test_signed_frames_need_a_range(tmp_path):
    with pytest.raises(JaxbgError, match="--range"):
        read(as_array(tmp_path / "a.npy", ODD.astype(np.int16)))


def test_real_files(data):
    phone = list(read_frames(data / "videos" / "phone_rotated.mov"))
    assert (len(phone), phone[0].shape) == (66, (568, 320, 3))
    assert len(read(data / "videos" / "brightness_change.avi", scale=0.1)) == 59


def test_a_deep_input_keeps_its_depth_and_gets_a_model_of_its_own(tmp_path, monkeypatch):
    deep = ODD[:2, ..., 0].astype(np.uint16) * 16
    inputs = [as_array(tmp_path / "a.npy", ODD[:1]), as_array(tmp_path / "b.npy", deep)]
    np.testing.assert_array_equal(list(read_frames(inputs))[-1][..., 0], deep[-1], strict=True)
    monkeypatch.setattr(Watch, "_masks_of_one_size", lambda _, first, *__: [first.pixels.dtype])
    assert list(Watch(presets.constant_intensity(), Recording(inputs))) == [np.uint8, np.uint16]
