import math

import jax
import numpy as np
import pytest
from sklearn import metrics as reference

from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation.curves import ScoreHistogram
from jaxbg.evaluation.labels import LABELS
from jaxbg.evaluation.metrics import Confusion, Counts, count


def labelled_scores(seed, scale=1.0):
    random = np.random.default_rng(seed)
    truth = random.choice(np.uint8(LABELS), (6, 23, 31))
    scores = scale * (random.normal(size=truth.shape) + 1.5 * (truth == 255) - 1)
    return scores.astype(np.float32), truth, ~np.isin(truth, [85, 170])


def test_published_counts_give_the_published_measures():
    measures = Counts(903453, 102408, 139916, 28317313).measures()
    assert round(measures.f_measure, 3) == 0.882
    np.testing.assert_allclose(
        measures, [0.8659, 0.9964, 0.0036, 0.1341, 0.8225, 0.8982, 0.8817], atol=1e-4
    )


@pytest.mark.parametrize("seed", range(3))
def test_counts_agree_with_scikit_learn_frame_by_frame_and_under_scan(seed):
    scores, truth, scored = labelled_scores(seed)
    masks = scores > 0
    tn, fp, fn, tp = reference.confusion_matrix(truth[scored] == 255, masks[scored]).ravel()
    scanned, _ = jax.lax.scan(
        lambda confusion, pair: (confusion.add(*pair), None), Confusion.empty(), (masks, truth)
    )
    assert count(masks, truth) == scanned.counts() == (tp, fp, fn, tn)
    assert count(masks, truth == 255).true_positives == tp


def test_counts_pass_two_to_the_thirty_two():
    frame = np.ones((1080, 1920), bool)
    one = Confusion.empty().add(frame, frame).tally
    hour = jax.lax.fori_loop(0, 108_000, lambda _, tally: tally.plus(one.low), one)
    assert Confusion(hour).counts() == (108_001 * frame.size, 0, 0, 0)


def test_a_measure_is_undefined_only_when_there_was_nothing_to_find():
    assert math.isnan(Counts(0, 0, 0, 9).measures().f_measure)
    found_nothing = Counts(0, 0, 3, 9).measures()
    assert found_nothing.f_measure == found_nothing.precision == 0


@pytest.mark.parametrize(
    ("mask", "truth", "complaint"),
    [
        (np.ones((2, 3), bool), np.ones((1, 3), bool), "shape"),
        (np.ones(3, np.uint8), np.ones(3, bool), "boolean"),
        (np.ones(3, bool), np.ones(3, np.float32), "labels"),
    ],
)
def test_arrays_that_would_be_miscounted_are_refused(mask, truth, complaint):
    with pytest.raises(JaxbgError, match=complaint):
        Confusion.empty().add(mask, truth)


@pytest.mark.parametrize("scale", [1e-20, 1.0, 1e20])
def test_areas_agree_with_scikit_learn_at_any_scale(scale):
    scores, truth, scored = labelled_scores(0, scale)
    histogram = ScoreHistogram.empty()
    for pair in zip(scores, truth, strict=True):
        histogram = histogram.add(*pair)
    curves, expected = histogram.curves(), (truth[scored] == 255, scores[scored].astype(float))
    assert curves.roc_area == pytest.approx(reference.roc_auc_score(*expected), abs=1e-4)
    assert curves.average_precision == pytest.approx(
        reference.average_precision_score(*expected), abs=1e-3
    )


def test_curves_are_scikit_learns_when_scores_fall_on_bin_edges():
    scores, truth, scored = labelled_scores(1)
    scores = np.round(scores * 8) / 8
    curves = ScoreHistogram.empty().add(scores, truth).curves()
    expected = truth[scored] == 255, scores[scored]
    np.testing.assert_allclose(
        [curves.false_positive_rate, curves.recall, curves.thresholds],
        reference.roc_curve(*expected, drop_intermediate=False),
    )
    precision, recall, _ = reference.precision_recall_curve(*expected)
    np.testing.assert_allclose([curves.precision, curves.recall], [precision[::-1], recall[::-1]])


def test_each_point_is_exact_for_its_threshold():
    scores, truth, _ = labelled_scores(2)
    curves = ScoreHistogram.empty().add(scores, truth).curves()
    for point in range(0, len(curves.thresholds), 97):
        counts = count(scores >= curves.thresholds[point], truth)
        assert counts[:2] == (curves.true_positives[point], curves.false_positives[point])
    best = count(scores >= curves.best_threshold, truth).measures().f_measure
    assert best == curves.best_f_measure == curves.f_measure.max()


def test_scores_that_are_not_finite_keep_their_order():
    scores = np.float32([np.nan, -np.inf, -1, 1, np.inf])
    curves = ScoreHistogram.empty().add(scores, scores > 0).curves()
    assert curves.roc_area == curves.average_precision == 1


@pytest.mark.parametrize("label", [0, 85])
def test_areas_are_undefined_without_foreground(label):
    curves = ScoreHistogram.empty().add(np.ones(3), np.full(3, label)).curves()
    assert math.isnan(curves.roc_area)
    assert math.isnan(curves.average_precision)
