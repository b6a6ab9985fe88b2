"""What a report writes, without a browser."""

import gc
import json
import re
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from jaxbg.io.events.boxes import Box
from jaxbg.io.report import report as module
from jaxbg.io.report.pictures import marked
from jaxbg.io.report.report import Report
from tests.io.report.runs import SCENE, frame, source, span, watch


def data_of(report):
    return json.loads(re.search(r'id="data">(.*?)</script>', report.path.read_text("utf-8"))[1])


def test_an_interrupted_run_leaves_its_page_and_says_so(tmp_path):
    with pytest.raises(KeyboardInterrupt), Report(tmp_path) as report:
        report.add(span(source(), 3))
        raise KeyboardInterrupt
    assert len(data_of(report)["events"]) == 1
    assert "stopped early" in report.path.read_text("utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index.html", "pictures"]


def test_a_folder_that_cannot_be_written_fails_before_the_run(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(OSError, match="taken"), Report(tmp_path / "taken"):
        pytest.fail("the run began")


@pytest.mark.parametrize(("cost", "writes"), [(0, range(60, 70)), (5, range(2, 4))])
def test_a_long_run_rewrites_its_page_less_often_as_that_gets_slow(
    tmp_path, monkeypatch, cost, writes
):
    clock, states = SimpleNamespace(now=0), []

    def render(values):
        states.append(values["state"])
        clock.now += cost
        return b""

    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(module, "render", render)
    camera = source()
    with Report(tmp_path) as report:
        for second in range(1000):
            clock.now += 1
            report.watched(frame(camera, second))
    assert states.count("running") in writes and states[-1] == "finished"


def test_no_span_frame_or_source_is_kept(tmp_path):
    with Report(tmp_path) as report:
        pixels, file = SCENE.copy(), source()
        made = span(file, 3, pixels=pixels)
        report.watched(made.best.frame)
        report.add(made)
        references = [weakref.ref(thing) for thing in (pixels, file, made, made.activity)]
        del pixels, file, made
        gc.collect()
        assert all(reference() is None for reference in references)


def test_a_lost_connection_is_a_hole_but_a_time_lapse_has_none(tmp_path):
    with Report(tmp_path) as report:
        camera, lapse = source(), source(fps=1 / 60)
        watch(report, camera, 5, 30)
        watch(report, camera, 90, 100)
        for time in (0, 60, 120):
            report.watched(frame(lapse, time))
    stretches = [file["stretches"] for file in data_of(report)["files"]]
    assert stretches == [[[5, 30], [90, 100]], [[0, 180]]]


def test_an_event_has_a_part_in_each_of_its_files(tmp_path):
    with Report(tmp_path) as report:
        files = [source(f"{name}.mp4") for name in "abc"]
        for file in files:
            watch(report, file, 0, 20)
        made = span(files[0], 15)
        made.last = frame(files[2], 3.9).at
        report.add(made)
    assert data_of(report)["events"][0]["parts"] == [[0, 15, 20], [1, 0, 20], [2, 0, 4]]


def test_each_folder_size_and_camera_is_a_view(tmp_path):
    names = ["a/1.mp4", "a/2.mp4", "b/1.mp4", "webcam:0", "webcam:1"]
    with Report(tmp_path) as report:
        for name in names:
            report.add(span(source(name), 0))
        report.add(span(source("a/3.mp4"), 0, pixels=SCENE[:30]))
    views = data_of(report)["views"]
    assert [view["events"] for view in views] == [2, 1, 1, 1, 1]
    assert views[0]["scale"][-1] == 4
    opacity = np.asarray(Image.open(tmp_path / views[0]["overlay"]))[..., 3]
    assert np.array_equal(opacity > 0, span(source(), 0).activity > 0)


def test_a_black_start_is_not_the_backdrop(tmp_path):
    with Report(tmp_path) as report:
        file = source()
        for time, pixels in [(0, 0 * SCENE), (10, SCENE), (20, SCENE // 4)]:
            report.watched(frame(file, time, pixels))
    backdrop = np.asarray(Image.open(tmp_path / data_of(report)["views"][0]["backdrop"]))
    assert backdrop.mean() == pytest.approx(SCENE.mean(), abs=2)


@pytest.mark.parametrize("corner", [(0, 0), (900, 500), (1914, 1074)])
def test_a_tiny_object_gets_a_large_box_and_a_close_up_that_leaves_it_in_view(corner):
    pixels, box = np.zeros((1080, 1920, 3), np.uint8), Box(*corner, 6, 6, 36)
    pixels[box.slices] = (0, 0, 255)
    picture = np.asarray(marked(pixels, [box])).astype(int)
    yellowness = picture[..., 0] - picture[..., 2]
    assert np.ptp(np.nonzero(yellowness > 200), axis=1).min() > 20
    assert (yellowness < -200).sum() > 40 * 40
    assert yellowness[corner[1] // 2 + 1, corner[0] // 2 + 1] < -200


@pytest.mark.parametrize("shape", [(1, 1), (2, 4000), (4000, 2)])
def test_frames_of_any_shape_can_be_marked(shape):
    assert marked(np.zeros((*shape, 3), np.uint8), [Box(0, 0, 1, 1, 1)]).mode == "RGB"
