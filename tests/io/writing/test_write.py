import csv
import json
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jaxbg._base.errors import JaxbgError
from jaxbg._base.prefetch import prefetch
from jaxbg.io import Recording, TableWriter, VideoWriter, overlay, region_mask
from tests.io.footage import crossing


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv", ".ts", ".avi", ".webm", ".gif"])
def test_video_of_odd_size_reads_back_with_its_times(suffix, tmp_path):
    frames = crossing(6, visits=[(0, 6)], size=(45, 33))
    times = [0, 0.1, 0.2, 0.7, 0.8, 0.9]
    with VideoWriter(tmp_path / f"a{suffix}", fps=10) as video:
        for frame, time in zip(frames, times, strict=True):
            video.write(frame, time)
    read = list(Recording(video.path))
    np.testing.assert_allclose([frame.at.time for frame in read], times, atol=0.011)
    difference = np.stack([frame.pixels[:33, :45] for frame in read]) - frames.astype(int)
    assert np.abs(difference).mean() < (20 if suffix == ".gif" else 5)


def test_overlay_tints_only_under_a_smaller_mask():
    frame = np.full((4, 6), 0.5, np.float32)
    picture = overlay(frame, np.array([[True, False, False], [False] * 3]))
    assert (picture[:2, :2] == (192, 64, 192)).all()
    assert (picture[2:] == 128).all()
    assert (picture[:, 2:] == 128).all()


def test_file_names_stay_text_in_tables(tmp_path):
    names = ['=SUM(1,2)".mp4', "夜\n.mp4"]
    for path in (tmp_path / "a.csv", tmp_path / "a.jsonl"):
        with TableWriter(path, ["file", "time"]) as table:
            table.write([(name, 1 / 3) for name in names])
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        assert [row["file"] for row in csv.DictReader(file)] == ["'" + names[0], names[1]]
    rows = map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines())
    assert list(rows) == [{"file": name, "time": 0.333} for name in names]


def test_a_region_is_a_polygon_or_a_picture(tmp_path):
    expected = np.zeros((20, 30), bool)
    expected[2:11, 5:16] = True
    Image.fromarray(expected).save(tmp_path / "roi.bmp")
    corners = [(5, 2), (15, 2), (15, 10), (5, 10)]
    for region in ("5,2 15,2 15,10 5,10", corners, expected, str(tmp_path / "roi.bmp")):
        np.testing.assert_array_equal(region_mask(region, (30, 20)), expected)
    with pytest.raises(JaxbgError, match="is 30x20, but the frames are 60x40"):
        region_mask(tmp_path / "roi.bmp", (60, 40))


@pytest.mark.parametrize(
    ("region", "message"),
    [("1,1", "three or more"), ("50,50 60,50 60,60", "no part"), ("lost.png", "lost.png")],
)
def test_a_bad_region_is_explained(region, message):
    with pytest.raises(JaxbgError, match=message):
        region_mask(region, (30, 20))


def test_prefetch_passes_on_items_and_then_the_error():
    def failing():
        yield from (0, None, 2)
        raise JaxbgError("broken")

    seen = []
    with pytest.raises(JaxbgError, match="broken"):
        seen.extend(prefetch(failing(), depth=2))
    assert seen == [0, None, 2]


def test_prefetch_stays_near_its_reader_and_stops_with_it():
    made, closed = [], threading.Event()

    def endless():
        try:
            while True:
                made.append(1)
                yield 1
        finally:
            closed.set()

    items = prefetch(endless(), depth=3)
    next(items)
    items.close()
    assert closed.is_set()
    assert len(made) <= 5


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("length", [2, 300])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi", ".webm", ".gif"])
def test_a_full_disk_is_reported_however_short_the_video(suffix, length, tmp_path, capfd):
    path = tmp_path / f"a{suffix}"
    path.symlink_to("/dev/full")
    with pytest.raises(OSError, match=f"No space.*a{suffix}"), VideoWriter(path) as video:
        for frame in crossing(length):
            video.write(frame)
    assert capfd.readouterr().err == ""


def test_a_closed_video_is_not_started_anew(tmp_path):
    with VideoWriter(tmp_path / "a.mkv") as video:
        video.write(crossing(1)[0])
    written = video.path.read_bytes()
    with pytest.raises(JaxbgError, match="closed"):
        video.write(crossing(1)[0])
    assert video.path.read_bytes() == written
