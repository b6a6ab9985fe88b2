import math

import numpy as np
import pytest
from scipy import ndimage

from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation.metrics import Counts
from jaxbg.evaluation.objects import ObjectCounts, count_objects
from jaxbg.evaluation.scoring import Result, Score, score, summary


def parts(plane):
    labels, count = ndimage.label(plane, np.ones((3, 3)))
    return [labels == label for label in range(1, count + 1) if np.sum(labels == label) >= 12]


def blobs(random, share, shape=(90, 120)):
    field = ndimage.gaussian_filter(random.normal(size=shape), 1.5)
    return field > np.quantile(field, 1 - share)


def test_counts_agree_with_a_loop_over_scipys_parts():
    random, masks, truths, expected = np.random.default_rng(0), [], [], np.zeros(8, int)
    for share in (0.05, 0.2, 0.4, 0.45):
        labels = [blobs(random, each) for each in (0.05, 0.03, share, 0.1)]
        truth, mask = np.select(labels, [85, 170, 255, 50]), blobs(random, 0.3)
        for part in parts(truth == 255):
            size = int(part.mean() >= 0.003) + int(part.mean() >= 0.03)
            expected[size] += 1
            expected[3 + size] += mask[part].mean() >= 0.3
        expected[6] += sum(truth[part].max() <= 50 for part in parts(mask & (truth != 85)))
        expected[7] += 1
        masks.append(mask)
        truths.append(truth)
    assert expected.all() and (expected[3:6] < expected[:3]).all()
    assert count_objects(masks, truths) == tuple(expected)


def line(length, start=0):
    """A diagonal, which is one part only if corners connect, in a frame of 10,000 pixels."""
    plane = np.zeros((100, 100), bool)
    plane[np.arange(length), start + np.arange(length)] = True
    return plane


@pytest.mark.parametrize(
    ("mask", "truth", "expected"),
    [
        (line(11), line(11), {}),
        (line(0), line(12), {"small_objects": 1}),
        (line(5), line(20), {"small_objects": 1}),
        (line(6), line(20), {"small_objects": 1, "small_objects_found": 1}),
        (line(0), line(29), {"small_objects": 1}),
        (line(0), line(30), {"medium_objects": 1}),
        (line(11), line(0), {}),
        (line(12), line(0), {"false_blobs": 1}),
        (line(12, start=1), line(11), {"false_blobs": 1}),
        (line(40), line(1), {}),
        (line(40), 170 * line(1), {}),
        (line(40), 50 * line(40), {"false_blobs": 1}),
        (line(40), 85 * (line(20) ^ line(19)), {"false_blobs": 2}),
    ],
)
def test_each_rule_at_its_edge(mask, truth, expected):
    assert count_objects([mask], [truth]) == ObjectCounts(**expected, scored_frames=1)


def test_frames_with_nothing_scored_do_not_count():
    truths = [np.full((100, 100), label, np.uint8) for label in (85, 0, 170)]
    results = [Result(index, line(12), None, truth) for index, truth in enumerate(truths)]
    assert score(results).objects == ObjectCounts(false_blobs=1, scored_frames=1)


def test_measures_are_undefined_without_objects():
    assert np.isnan(count_objects([], []).measures()).all()
    *recalls, blobs_a_frame, f_measure = ObjectCounts(false_blobs=3, scored_frames=2).measures()
    assert np.isnan(recalls).all()
    assert (blobs_a_frame, f_measure) == (1.5, 0)


def test_a_summary_pools_objects_over_clips():
    counts = {
        "road/busy": ObjectCounts(90, 10, 0, 9, 10, 0, 0, 30),
        "road/quiet": ObjectCounts(10, 0, 0, 10, 0, 0, 20, 10),
        "water/empty": ObjectCounts(false_blobs=5, scored_frames=60),
    }
    report = summary({name: Score(Counts(1, 1, 1, 1), None, c) for name, c in counts.items()})
    road, overall = report["categories"]["road"], report["overall"]
    assert road["object_recall"] == overall["object_recall"] == 29 / 110
    assert (road["small_object_recall"], road["medium_object_recall"]) == (0.19, 1)
    assert math.isnan(overall["large_object_recall"])
    assert (road["false_blobs_per_frame"], overall["false_blobs_per_frame"]) == (0.5, 0.25)
    assert overall["object_f_measure"] == 2 * 29 / (2 * 29 + 81 + 25)


@pytest.mark.parametrize(
    ("mask", "truth", "complaint"),
    [
        (line(5).astype(np.uint8), line(5), "boolean"),
        (line(5), line(5)[1:], "shape"),
        (line(5)[0], line(5)[0], r"\(H, W\)"),
    ],
)
def test_arrays_that_would_be_miscounted_are_refused(mask, truth, complaint):
    with pytest.raises(JaxbgError, match=complaint):
        count_objects([mask], [truth])
