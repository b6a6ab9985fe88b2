import dataclasses
import math

import numpy as np
import pytest

import jaxbg
from jaxbg import losses
from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation import datasets
from jaxbg.evaluation.metrics import count
from jaxbg.evaluation.objects import count_objects
from jaxbg.evaluation.scoring import Score, evaluate
from jaxbg.tuning.footage import Footage
from jaxbg.tuning.objectives import objective
from tests.evaluation.labelled import colour_distance, large_and_small

pytestmark = pytest.mark.usefixtures("quick_compilation")

LEVEL = "threshold.level"


def clip(seed=0):
    return datasets.from_arrays(*large_and_small(seed=seed))


HELD_OUT = Footage(clip(), 0, 0.3, 0).validation


def joint(score):
    return math.sqrt(score.measures.f_measure * score.objects.measures().object_f_measure)


@pytest.mark.parametrize("level", [20.0, 400.0])
def test_small_objects_are_found_that_the_best_f_gives_up(level):
    by_pixels, by_objects = (
        evaluate(jaxbg.tune(colour_distance(level), clip(), LEVEL, objects=aim).detector, clip(1))
        for aim in (False, True)
    )
    assert by_pixels.objects.measures().small_object_recall < 0.3
    assert by_objects.objects.measures().small_object_recall > 0.95
    assert by_objects.objects.false_blobs == 0
    assert 0.75 < by_objects.measures.f_measure < by_pixels.measures.f_measure


@pytest.mark.parametrize(
    "options",
    [{"loss": losses.pixels_and_objects}, {"objects": True, "loss": losses.cross_entropy}],
)
def test_the_costs_are_what_evaluate_gives_on_the_held_out_frames(options):
    result = jaxbg.tune(colour_distance(0.1), clip(), LEVEL, **options)
    assert result.after is not result.before
    for trial in result:
        held_out = evaluate(trial.detector, clip().labelled_only(HELD_OUT))
        validation, cost = trial.validation, trial.validation_cost
        assert (validation, trial.validation_objects) == ([held_out.counts], [held_out.objects])
        assert cost == pytest.approx(1 - joint(held_out))


def test_a_gain_that_makes_false_blobs_on_validation_is_not_returned():
    frames, truth = large_and_small()
    # In the held-out frames the halo is foreground, and the small objects are not.
    truth[HELD_OUT] = (frames[HELD_OUT] > 110) & (np.arange(48) < 26)[:, None]
    relabelled = datasets.from_arrays(frames, truth)
    held_out = relabelled.labelled_only(HELD_OUT)
    high, low = (evaluate(colour_distance(level), held_out) for level in (20.0, 1.0))
    assert low.measures.f_measure > high.measures.f_measure

    result = jaxbg.tune(colour_distance(20.0), relabelled, LEVEL, objects=True)
    assert evaluate(result.detector, held_out).objects.false_blobs == 0 < low.objects.false_blobs


def test_a_flood_is_judged_worse_than_missing_every_small_object():
    cost = objective([Footage(clip(), 5, 0.3, 0)], None, True, None).cost
    truth = large_and_small()[1][10:]
    flood, only_large = (
        Score(count(masks, truth), objects=count_objects(masks, truth))
        for masks in (np.ones_like(truth), truth & (np.arange(48) < 26)[:, None])
    )
    assert flood.objects.measures().object_f_measure == 1
    assert cost(flood) > cost(only_large)


def test_the_least_object_is_measured_at_the_truths_size():
    frames, _ = large_and_small()
    halved = dataclasses.replace(clip(), frames=lambda: frames[:, 1::2, 1::2])
    before = jaxbg.tune(colour_distance(20.0), halved, LEVEL, objects=True, steps=1).before
    assert before.validation_objects[0].objects == 4 * 15


def test_what_cannot_be_tuned_for_objects_says_why():
    frames, truth = large_and_small()
    with pytest.raises(JaxbgError, match="not at both"):
        jaxbg.tune(colour_distance(20.0), clip(), objects=True, false_alarm=0.01)
    specks = datasets.from_arrays(frames, truth & (np.arange(48) == 28)[:, None])
    with pytest.raises(JaxbgError, match="an object of 12 pixels"):
        jaxbg.tune(colour_distance(20.0), specks, objects=True)
