import os
import random
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from jaxbg.evaluation.datasets import from_video
from jaxbg.io import Recording
from jaxbg.io.reading.inputs import find_inputs
from tests.io.footage import crossing, write_pictures, write_video

FRAMES = crossing(6, visits=[(0, 6)], size=(32, 24))


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder, pattern=""):
    """Each input as its file's name, or as the list of its pictures' names."""
    return [
        [path.relative_to(folder).as_posix() for path in item.pictures]
        or Path(item.address).relative_to(folder).as_posix()
        for item in find_inputs([folder / pattern])
    ]


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*", "**/*.*"])
def test_every_video_and_each_folders_pictures_are_inputs(pattern, tmp_path, caplog):
    touch(tmp_path, "b.mp4", "a.MP4", "1.jpg", "2.jpg", "3.jpg", "day10/c.dav", "day2/x/e.asf")
    touch(tmp_path, "day2/d.264", "day2/d.png", ".hidden/f.mp4", "._a.mp4")
    assert found(tmp_path, pattern) == [
        *(["1.jpg", "2.jpg", "3.jpg"], "a.MP4", "b.mp4"),
        *("day2/d.264", ["day2/d.png"], "day2/x/e.asf", "day10/c.dav"),
    ]
    assert not caplog.text


def test_each_file_of_several_frames_is_an_input(tmp_path, caplog):
    write_pictures(tmp_path, FRAMES[:1], "a preview.png")
    first, *rest = map(Image.fromarray, FRAMES)
    for name in ("b.tif", "c.tif", "d.png", "e.webp"):
        first.save(tmp_path / name, save_all=True, append_images=rest)
    np.save(tmp_path / "f.npy", FRAMES)
    np.save(tmp_path / "times.npy", np.arange(6))
    assert found(tmp_path) == ["b.tif", "c.tif", "d.png", "e.webp", "f.npy", ["a preview.png"]]
    assert "times.npy" in caplog.text
    assert len(list(Recording(tmp_path))) == 5 * 6 + 1


@pytest.mark.parametrize("pattern", ["", "*"])
def test_other_files_are_named_briefly(pattern, tmp_path, caplog):
    touch(tmp_path, "a.mp4", "sub/z.secret", *(f"{number}.json" for number in range(1200)))
    assert found(tmp_path, pattern) == ["a.mp4"]
    (message,) = caplog.messages
    assert "z.secret" in message
    assert "0.json and 1,199 more" in message
    assert len(message) < 500


@pytest.mark.parametrize("pattern", ["", "**/*.mp4"])
def test_links_are_followed_once(pattern, tmp_path, caplog):
    touch(tmp_path, "in/day/a.mp4", "elsewhere/b.mp4")
    (tmp_path / "in/day/loop").symlink_to(tmp_path / "in")
    (tmp_path / "in/more").symlink_to(tmp_path / "elsewhere")
    assert found(tmp_path / "in", pattern) == ["day/a.mp4", "more/b.mp4"]
    assert "loop" in caplog.text


def test_an_unreadable_folder_is_named(tmp_path, caplog, monkeypatch):
    touch(tmp_path, "a.mp4", "locked/b.mp4")
    scandir = os.scandir

    def refusing(path):  # Permissions do not bind root.
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert found(tmp_path) == ["a.mp4"]
    assert "locked (cannot be read: Permission denied)" in caplog.text


def test_a_bad_picture_keeps_its_place(tmp_path):
    for number, pixels in enumerate(FRAMES):
        tifffile.imwrite(tmp_path / f"{number}.tif", pixels)
    (tmp_path / "0.tif").write_bytes(b"")
    (tmp_path / "3.tif").unlink()
    (tmp_path / "3.tif").symlink_to("gone")
    errors = []
    frames = Recording(tmp_path, on_damage=errors.append)
    assert [frame.at.number for frame in frames] == [1, 2, 4, 5]
    assert len(errors) == 2


def test_a_preview_shifts_no_frame_and_is_no_part_of_a_clip(tmp_path, caplog):
    write_pictures(tmp_path, FRAMES, "in{}.png")
    write_video(tmp_path / "a preview.mkv", FRAMES[::-1])
    joined = [frame.pixels for frame in Recording(tmp_path)]
    np.testing.assert_array_equal(joined, [*FRAMES, *FRAMES[::-1]])
    np.testing.assert_array_equal(list(from_video(tmp_path).frames()), FRAMES)
    assert "a preview.mkv" in caplog.text


@pytest.mark.parametrize(
    "names",
    [
        "1700000000 1700000000.04 1700000000.2 1700000000.24 1700000001.0",
        "1700000000.25 1700000000.5",
        "cam.1700000000.04_left cam.1700000000.2_left",
        "t0.25 t0.5 t0.75 t1.0",
        "12-30-05.04 12-30-05.2 12-30-06.12",
        "frame.2 frame.10",
        "a-2 A-3 a-10",
        "cam1.2 cam1.9 cam1.10 cam1.11 cam2.1",
        "cam1.5 cam1.15 cam1.25",
        "cam1.001 cam1.999 cam1.1000",
        "2027.1.9 2027.1.11 2027.2.1 2027.11.1",
    ],
)
def test_names_are_ordered_by_what_their_numbers_mean(names, tmp_path):
    names = [f"{name}.png" for name in names.split()]
    touch(tmp_path, *names)
    assert found(tmp_path) == [names]
    (listed,) = find_inputs(tmp_path / name for name in random.Random(0).sample(names, len(names)))
    assert [path.name for path in listed.pictures] == names
