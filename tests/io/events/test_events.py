import itertools

import numpy as np
import pytest

from jaxbg._base.errors import JaxbgError
from jaxbg.io import (
    ClipWriter,
    EventFinder,
    EventRules,
    Recording,
    find_boxes,
    find_events,
    read_frames,
)
from jaxbg.io.events.finder import TOO_SMALL
from jaxbg.io.events.motion.cases import Doubt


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
    (event,) = find_events(masks(tmp_path, 60, (10, 30, 5, 2, 20), (15, 25, 150, -5, 30)))
    assert event[:6] == (event.file, 10, 1.0, event.file, 29, 2.9)
    assert (event.x, event.y, event.width, event.height, event.peak_area) == (5, 50, 175, 30, 1300)
    assert (event.number, event.duration) == (1, pytest.approx(2))


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, [(10, 44), (80, 82)]),
        ({"gap": 1.5}, [(10, 44), (80, 82)]),
        ({"gap": 1.4}, [(10, 19), (35, 44), (80, 82)]),
        ({"min_length": 0.4}, [(10, 44)]),
        ({"min_length": 2.1}, []),
        ({"min_area": 401}, []),
    ],
)
def test_rules(rules, expected, tmp_path):
    blocks = (10, 20, 5, 4, 20), (35, 45, 5, 4, 20), (80, 83, 5, 30, 20)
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


@pytest.mark.parametrize(
    ("fps", "speed", "frames"),
    [(25, 42, 5), (25, 42, 3), (25, 90, 2), (1 / 3, 42, 5), (1 / 3, 8, 12), (1 / 3, 0, 1)],
)
def test_any_speed_at_any_frame_rate_is_an_event(fps, speed, frames, tmp_path):
    block = 10, 10 + frames, 5, speed, 20
    assert spans(masks(tmp_path, 40, block, fps=fps)) == [(10, 9 + frames)]


def test_a_creeping_object_is_one_event_from_first_to_last(tmp_path):
    assert spans(masks(tmp_path, 250, (10, 240, 5, 0.1, 30))) == [(10, 239)]


def test_what_stops_ends_its_event_and_starts_another_when_it_leaves(tmp_path):
    blocks = (10, 40, 0, 3, 40), (40, 180, 90, 0, 40), (180, 205, 90, 3, 40)
    np.testing.assert_allclose(spans(masks(tmp_path, 220, *blocks)), [(10, 40), (180, 204)], atol=8)


@pytest.mark.parametrize("side", [5, 60])
@pytest.mark.parametrize("fps", [1, 10])
def test_a_lamp_of_any_size_blinks_in_place(side, fps, tmp_path):
    blinks = [(fps * second, fps * (second + 1), 100, 0, side) for second in range(3, 24, 3)]
    finder = EventFinder()
    for frame, mask in masks(tmp_path, 25 * fps, *blinks, fps=fps):
        assert not finder.update(frame, finder.rules.boxes(frame, mask))
    assert not finder.finish()
    assert finder.set_aside.total() >= 1


def test_one_finder_numbers_events_names_zones_and_counts_what_it_sets_aside(tmp_path):
    zones = {"left": [(0, 0), (50, 0), (50, 119), (0, 119)], "far": "180,0 199,0 199,119"}
    finder, events, tracks = EventFinder(EventRules(min_area=20), zones), [], set()
    for _ in range(2):
        blocks = (5, 20, 5, 5, 20), (5, 20, 150, 0, 10), (30, 33, 120, 0, 4)
        for frame, mask in masks(tmp_path, 35, *blocks):
            assert not finder.update(frame, find_boxes(mask))
            tracks |= {number for number, _ in finder.objects}
        events.append(finder.finish())
    assert [(event.number, event.zones) for event in events] == [(1, ("left",)), (2, ("left",))]
    assert tracks == {1, 2, 3, 4}
    assert finder.set_aside == {TOO_SMALL: 6, Doubt.IN_PLACE: 2}


@pytest.mark.parametrize("seed", range(30))
def test_events_are_in_order_and_start_where_the_finder_said_they_might(seed, tmp_path):
    random = np.random.default_rng(seed)
    blocks = [
        (
            first,
            first + random.integers(1, 60),
            random.integers(100),
            random.choice([0, 0.2, 1, 9]),
            side,
        )
        for first, side in zip(random.integers(0, 240, 6), random.integers(3, 40, 6), strict=True)
    ]
    finder, events, floors = EventFinder(), [], []
    for frame, mask in masks(tmp_path, 250, *blocks, fps=random.choice([0.5, 2, 10, 25])):
        events.append(finder.update(frame, find_boxes(mask)))
        settled = finder.settled[-1].number if finder.settled else 0
        floors.append((settled, min(finder.undecided_since, frame.at.clock)))
    events = list(filter(None, [*events, finder.finish()]))
    assert [event.number for event in events] == list(range(1, finder.count + 1))
    assert all(b.start_time - a.end_time > 2 for a, b in itertools.pairwise(events))
    for event in events:
        assert all(floor <= event.start_time for settled, floor in floors if settled < event.number)


def test_an_open_event_survives_damage(tmp_path):
    def breaking():
        yield from masks(tmp_path, 20, (10, 30, 5, 4, 20))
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
    blocks = (5, 20, 5, 4, 20), (35, 45, 5, 4, 20), (66, 67, 5, 2, 20), (90, 115, 5, 1, 8)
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


def test_events_that_are_undecided_at_the_end_keep_their_gaps(tmp_path):
    blocks = (10, 11, 5, 0, 20), (12, 13, 100, 0, 20)
    assert spans(masks(tmp_path, 14, *blocks, fps=1 / 3)) == [(10, 10), (12, 12)]
    finder = EventFinder()
    for frame, mask in masks(tmp_path, 14, *blocks, fps=1 / 3):
        assert not finder.update(frame, find_boxes(mask))
    assert finder.finish()[1:5:3] == (10, 12)  # It can give only one, and so must hold both.


def test_an_event_ends_where_the_frames_gain_colour(tmp_path):
    frames = (
        (
            frame._replace(pixels=np.dstack([frame.pixels] * 3)) if frame.at.number > 13 else frame,
            mask,
        )
        for frame, mask in masks(tmp_path, 40, (3, 40, 5, 4, 20))
    )
    assert spans(frames) == [(3, 13), (14, 39)]
