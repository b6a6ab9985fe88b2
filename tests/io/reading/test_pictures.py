import re

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from jaxbg._base.errors import JaxbgError
from jaxbg.io import Recording, read_frames, read_picture
from jaxbg.io.events.regions import _painted
from tests.io.footage import crossing, cut, write_pictures

COLOUR = np.random.default_rng(0).integers(0, 256, (30, 16, 24, 3), np.uint8)
GREY = COLOUR[..., 0]
DEEP = COLOUR.astype(np.uint16) * 16 + 7


def read(inputs, **options):
    return np.stack(list(read_frames(inputs, **options)))


def with_pillow(path, frames, **how):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, **how)
    return path


def page_by_page(path, frames, **how):
    with tifffile.TiffWriter(path) as tiff:
        for pixels in frames:
            tiff.write(pixels, **how)


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
def test_an_animation_gives_every_frame_at_its_time(name, tmp_path):
    path = with_pillow(tmp_path / name, COLOUR[:4], lossless=True, duration=[100, 300, 50, 100])
    np.testing.assert_array_equal(read(path), COLOUR[:4])
    np.testing.assert_allclose([frame.at.time for frame in Recording(path)], [0, 0.1, 0.4, 0.45])


def test_the_poster_of_an_animation_is_no_frame(tmp_path):
    path = with_pillow(tmp_path / "a.png", GREY[:4], default_image=True)
    np.testing.assert_array_equal(read(path), GREY[1:4])


CHANNELS = np.moveaxis(DEEP, -1, 1)
STACKS = {
    "one directory": (DEEP[..., 0], DEEP[..., 0], {"imagej": True, "truncate": True}),
    "big-endian": (DEEP[..., 0], DEEP[..., 0], {"truncate": True, "byteorder": ">"}),
    "one directory, RGB": (COLOUR, COLOUR, {"imagej": True, "truncate": True}),
    "hyperstack": (CHANNELS, DEEP, {"imagej": True, "metadata": {"axes": "TCYX"}}),
    "hyperstack in one directory": (
        *(CHANNELS, DEEP),
        {"imagej": True, "truncate": True, "metadata": {"axes": "TCYX"}},
    ),
    "two channels": (
        *(CHANNELS[:, :2], DEEP * np.uint16([1, 1, 0])),
        {"imagej": True, "metadata": {"axes": "TCYX"}},
    ),
    "OME, channels first": (
        *(np.moveaxis(DEEP, -1, 0), DEEP),
        {"ome": True, "metadata": {"axes": "CTYX"}},
    ),
    "white is zero": (255 - GREY, GREY, {"photometric": "miniswhite"}),
    "deep white is zero": (~DEEP[..., 0], DEEP[..., 0], {"photometric": "miniswhite"}),
    "bilevel": (GREY > 127, (GREY <= 127) * np.uint8(255), {"photometric": "miniswhite"}),
}


@pytest.mark.parametrize("kind", STACKS)
def test_a_stack_gives_the_frames_that_were_saved(kind, tmp_path):
    stored, frames, how = STACKS[kind]
    tifffile.imwrite(tmp_path / "a.tif", stored, **how)
    np.testing.assert_array_equal(read(tmp_path), frames, strict=True)
    again = list(Recording(tmp_path))[7].stored.read_again()
    np.testing.assert_array_equal(again.render(again.size), frames[7])


@pytest.mark.parametrize(("axes", "cause"), [("TCYX", "5 channels"), ("TZYX", "5 slices")])
def test_a_stack_that_is_no_video_is_refused(axes, cause, tmp_path):
    stored = GREY.reshape(6, 5, 16, 24)
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata={"axes": axes})
    with pytest.raises(JaxbgError, match=cause):
        read(tmp_path)


def test_a_page_that_was_split_off_is_one_picture(tmp_path):
    stack = {270: "ImageJ=1.54f\nimages=30\nframes=30\n", 297: (0, 30)}
    for number, pixels in enumerate(GREY[:3]):
        Image.fromarray(pixels).save(tmp_path / f"{number}.tif", tiffinfo=stack)
    assert [frame.at.number for frame in Recording(tmp_path)] == [0, 1, 2]


def test_a_thumbnail_page_is_no_frame(tmp_path):
    for number in range(2):
        with tifffile.TiffWriter(tmp_path / f"{number}.tif") as tiff:
            tiff.write(COLOUR[number])
            tiff.write(COLOUR[number, ::4, ::4], subfiletype=1)
    np.testing.assert_array_equal(read(tmp_path), COLOUR[:2])


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "jpeg"])
@pytest.mark.parametrize("mode", ["CMYK", "YCbCr"])
def test_other_colour_spaces_become_rgb(mode, compression, tmp_path):
    flat = np.broadcast_to(COLOUR[:3, :1, :1], (3, 16, 24, 3))
    first, *rest = (Image.fromarray(pixels).convert(mode) for pixels in flat)
    how = {"compression": compression, "tiffinfo": {274: 6}}
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest, **how)
    np.testing.assert_allclose(read(tmp_path).astype(int), flat.swapaxes(1, 2), atol=4)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_pictures_come_upright(name, orientation, tmp_path):
    image = Image.fromarray(COLOUR[0])
    image.getexif()[274] = orientation
    image.save(tmp_path / name, exif=image.getexif(), lossless=True)
    np.testing.assert_array_equal(read(tmp_path)[0], ImageOps.exif_transpose(image))


def test_a_turned_region_is_turned_with_its_alpha(tmp_path):
    painted = GREY[0] > 127
    image = Image.fromarray(np.dstack([GREY[0] * 0] * 3 + [painted * np.uint8(255)]))
    image.getexif()[274] = 8
    image.save(tmp_path / "a.png", exif=image.getexif())
    np.testing.assert_array_equal(_painted(tmp_path / "a.png"), np.rot90(painted))


@pytest.mark.parametrize("form", ["png", "tif", "pages"])
def test_a_sequence_is_as_deep_and_colourful_as_any_of_its_pictures(form, tmp_path):
    pictures = [GREY[0], COLOUR[1], DEEP[2]]
    if form == "pages":
        page_by_page(tmp_path / "a.tif", pictures)
    for number, pixels in enumerate(pictures if form != "pages" else []):
        imagecodecs.imwrite(tmp_path / f"{number}.{form}", pixels.copy())
    wanted = [np.dstack([GREY[0]] * 3) * np.uint16(257), COLOUR[1] * np.uint16(257), DEEP[2]]
    np.testing.assert_array_equal(read(tmp_path), np.stack(wanted), strict=True)


def test_a_grey_jpeg_does_not_turn_later_ones_grey(tmp_path):
    assert read(write_pictures(tmp_path, [GREY[0], COLOUR[1]], "{}.jpg")).shape == (2, 16, 24, 3)


@pytest.mark.parametrize("magic", ["P2", "P5", "P6"])
def test_a_range_means_the_files_own_values(magic, tmp_path):
    values = DEEP[0] if magic == "P6" else DEEP[0, ..., 0]
    text = " ".join(map(str, values.flat)).encode()
    body = text if magic == "P2" else values.astype(">u2").tobytes()
    path = tmp_path / "a.pgm"
    path.write_bytes(f"{magic}\n# a camera\n24 16\n4095\n".encode() + body)
    np.testing.assert_allclose(read_picture(path) / 65535, values / 4095, atol=1e-5)
    (frame,) = Recording(path, levels=(0, 4095))
    np.testing.assert_allclose(frame.pixels, values / 4095, atol=1e-5)
    np.testing.assert_allclose(frame.original()[..., 0], DEEP[0, ..., 0] / 4095 * 255, atol=0.51)


# How each is written, and whether the pages beyond the damage can be numbered.
DAMAGED = {
    "counted.tif": (lambda path: tifffile.imwrite(path, COLOUR, compression="zlib"), True),
    "evenly spaced.tif": (lambda path: with_pillow(path, COLOUR), True),
    "ome.tif": (lambda path: tifffile.imwrite(path, COLOUR, ome=True, compression="zlib"), True),
    "uncounted.tif": (lambda path: page_by_page(path, COLOUR, compression="zlib"), False),
    "libtiff.tif": (lambda path: with_pillow(path, COLOUR, compression="tiff_deflate"), False),
    "a.png": (lambda path: with_pillow(path, COLOUR), False),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_each_frame_of_a_damaged_stack_keeps_its_number_or_is_reported(name, tmp_path):
    (write, goes_on), path = DAMAGED[name], tmp_path / name
    write(path)
    np.save(tmp_path / "z.npy", COLOUR[:1])
    sound = path.read_bytes()
    size = len(sound) // 5
    for start in range(2 * size, 2 * size + 1500, 97):
        path.write_bytes(sound[:start] + bytes(size) + sound[start + size :])
        errors = []
        *frames, other = Recording(tmp_path, on_damage=errors.append)
        assert other.at.source.name.endswith("z.npy")
        said = "\n".join(map(str, errors))
        reported = {int(number) for number in re.findall(r"frame (\d+)", said)}
        for first, last in re.findall(r"frames (\d+) to (\d+)", said):
            reported |= {*range(int(first), int(last) + 1)}
        for first in re.findall(r"(\d+); any later", said):
            reported |= {*range(int(first), 30)}
        kept = {frame.at.number: frame.pixels for frame in frames}
        assert {*kept, *reported} == {*range(30)}
        assert (29 in kept) == goes_on
        np.testing.assert_array_equal(list(kept.values()), COLOUR[list(kept)])


def test_an_animation_whose_end_is_zeroed_is_reported(tmp_path):
    path = with_pillow(tmp_path / "a.webp", crossing(30), lossless=True)
    sound = path.read_bytes()
    for size in range(len(sound) // 10, len(sound) // 2, len(sound) // 30):
        path.write_bytes(sound[:-size] + bytes(size))
        with pytest.raises(JaxbgError, match=r"a\.webp"):
            read(path)


def test_a_cut_stack_with_one_directory_gives_what_it_holds(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, truncate=True)
    kept = []
    with pytest.raises(JaxbgError, match="cut short at frame 14"):
        kept.extend(read_frames(cut(tmp_path / "a.tif", 0.5)))
    np.testing.assert_array_equal(kept, GREY[:14])


@pytest.mark.parametrize(
    ("photometric", "samples", "extras", "warnings"),
    [
        ("minisblack", 2, ["unspecified"], 1),
        ("minisblack", 2, ["unassalpha"], 0),
        ("rgb", 4, ["unspecified"], 1),
        ("rgb", 4, ["assocalpha"], 0),
        ("rgb", 5, ["unassalpha", "unspecified"], 1),
        ("separated", 4, [], 0),
    ],
)
def test_a_tiffs_dropped_channels_are_named_once_unless_they_are_alpha(
    photometric, samples, extras, warnings, tmp_path, caplog
):
    how = {"photometric": photometric, "extrasamples": extras, "planarconfig": "contig"}
    for name, count in [("1.tif", 1), ("2.tif", 1), ("stack.tif", 3)]:
        tifffile.imwrite(tmp_path / name, np.zeros((count, 8, 9, samples), np.uint8), **how)
    assert len(read(tmp_path)) == 5
    read_picture(tmp_path / "1.tif")
    assert caplog.text.count("channels are dropped") == 3 * warnings


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_an_arrays_dropped_channels_are_named(channels, tmp_path, caplog):
    np.save(tmp_path / "a.npy", np.zeros((2, 8, 9, channels), np.uint8))
    assert len(read(tmp_path / "a.npy")) == 2
    assert (f"last of its {channels} channels" in caplog.text) == (channels in (2, 4))


def test_one_colour_picture_is_not_taken_for_narrow_frames(tmp_path):
    np.save(tmp_path / "a.npy", COLOUR[0])
    with pytest.raises(JaxbgError, match="one colour picture"):
        read(tmp_path / "a.npy")
