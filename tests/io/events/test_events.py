import numpy as np
import pytest

from jaxbg._base.errors import JaxbgError
from jaxbg.io import ClipWriter, EventFinder, EventRules, Recording, find_events, read_frames


def masks(tmp_path, length, *blocks, fps=10):
    """Frames as bright as their number, with masks of (first, stop, x, speed, side) blocks."""
    frames = np.arange(length, dtype=np.uint8)[:, None, None] * np.ones((120, 200), np.uint8)
    np.save(tmp_path / "gate.npy", frames)
    for frame in Recording(tmp_path / "gate.npy", fps=fps):
        mask = np.zeros((120, 200), bool)
        for first, stop, x, speed, side in blocks:
            if first <= frame.at.number < stop:
                left = x + round(speed * (frame.at.number - first))
                mask[50 : 50 + side, left : left + side] = True
        yield frame, mask


def spans(frames, **rules):
    return [(e.start_frame, e.end_frame) for e in find_events(frames, EventRules(**rules))]


def test_an_event_has_its_times_box_and_peak(tmp_path):
    (event,) = find_events(masks(tmp_path, 60, (10, 30, 5, 2, 20), (15, 18, 150, 0, 30)))
    assert event[:6] == (event.file, 10, 1.0, event.file, 29, 2.9)
    assert (event.x, event.y, event.width, event.height, event.peak_area) == (5, 50, 175, 30, 1300)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, [(10, 44)]),
        ({"gap": 1.5}, [(10, 44)]),
        ({"gap": 1.4}, [(10, 19), (35, 44)]),
        ({"min_length": 0.2}, [(10, 44), (80, 81)]),
        ({"min_length": 2.1}, []),
        ({"min_area": 401}, []),
    ],
)
def test_rules(rules, expected, tmp_path):
    blocks = (10, 20, 5, 2, 20), (35, 45, 5, 2, 20), (80, 82, 5, 2, 20)
    assert spans(masks(tmp_path, 100, *blocks), **rules) == expected


@pytest.mark.parametrize("fps", [5, 30])
def test_a_small_object_counts_from_its_first_frame_if_it_travels(fps, tmp_path):
    digits = [(fps * second, fps * second + fps // 2, 180, 0, 8) for second in range(8)]
    steady_digit = (fps, 8 * fps, 171, 0, 8)
    walker = (3 * fps, 6 * fps, 10, 10 / fps, 8)
    frames = masks(tmp_path, 8 * fps, *digits, steady_digit, walker, fps=fps)
    (event,) = find_events(frames)
    assert (event.start_frame, event.end_frame, event.x) == (3 * fps, 6 * fps - 1, 10)
    assert event.width < 40


def test_small_still_objects_can_be_asked_for(tmp_path):
    assert spans(masks(tmp_path, 40, (10, 20, 5, 0, 8)), still_area=0) == [(10, 19)]


def test_an_open_event_survives_damage(tmp_path):
    def breaking():
        yield from masks(tmp_path, 20, (10, 30, 5, 2, 20))
        raise JaxbgError("cut short")

    events = find_events(breaking())
    assert next(events).end_frame == 19
    with pytest.raises(JaxbgError):
        next(events)


@pytest.mark.parametrize(
    ("gap", "expected"),
    [(2.0, [(0, 54), (80, 119)]), (0.5, [(0, 29), (25, 54), (80, 119)])],
    ids=["joined", "overlapping"],
)
def test_clips_hold_each_event_with_its_padding(gap, expected, tmp_path):
    blocks = (5, 20, 5, 2, 20), (35, 45, 5, 2, 20), (66, 67, 5, 2, 20), (90, 115, 5, 1, 8)
    finder = EventFinder(EventRules(gap=gap))
    with ClipWriter(tmp_path / "clips", padding=1.0) as clips:
        for frame, mask in masks(tmp_path, 120, *blocks):
            finder.update(frame, finder.rules.boxes(frame, mask))
            clips.update(frame, finder)
    paths = sorted((tmp_path / "clips").iterdir())
    assert paths[0].name == "0001_gate_000005.mp4"
    for path, (first, last) in zip(paths, expected, strict=True):
        brightness = [frame.mean() for frame in read_frames(path)]
        np.testing.assert_allclose(brightness, np.arange(first, last + 1), atol=3)
