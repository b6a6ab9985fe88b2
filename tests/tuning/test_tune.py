import dataclasses

import jax
import numpy as np
import pytest

import jaxbg
from jaxbg import losses
from jaxbg._base import memory, parts
from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation import datasets
from jaxbg.evaluation.scoring import evaluate
from jaxbg.features import ColourAndFlow
from jaxbg.tuning import Trial, direct_settings
from jaxbg.tuning.coordinates import Axis
from jaxbg.tuning.footage import Footage
from jaxbg.tuning.replay import Nudge, Player, margins
from jaxbg.tuning.selection import level_setting, scoring_settings, usual
from jaxbg.tuning.tuner import _best
from tests.evaluation.labelled import colour_distance, passing_square, small_detector

pytestmark = pytest.mark.usefixtures("quick_compilation")


def square_clip(seed=0, length=60, contrast=16):
    return datasets.from_arrays(*passing_square(length, seed, contrast))


def f_measure(detector, clip):
    return evaluate(detector, clip).measures.f_measure


class Lagging(ColourAndFlow):
    history, delay = 3, 2

    def measure(self, frames):
        return super().measure(frames[:1])


@pytest.mark.parametrize("level", [1.0, 60.0, 200.0], ids=["all alarms", "blind", "far off"])
def test_tuning_repairs_a_bad_threshold_for_unseen_footage(level):
    detector, unseen = small_detector(level), square_clip(seed=9)
    result = jaxbg.tune(detector, [square_clip(0), square_clip(1)], direct_settings(detector))
    assert f_measure(detector, unseen) < 0.3
    assert f_measure(result.detector, unseen) > 0.9
    assert result.before.detector is detector
    assert result.detector.features.noise == detector.features.noise


def test_a_few_labelled_frames_tune_a_setting_that_acts_through_the_score():
    detector = jaxbg.replace(small_detector(), {"features.noise": 4.0})
    result = jaxbg.tune(detector, square_clip().labelled_only([20, 31, 42]), "features.noise")
    assert result.detector.features.noise < 3
    assert result.detector.threshold.level == detector.threshold.level
    assert (
        f_measure(detector, square_clip(9)) < 0.3 < 0.8 < f_measure(result.detector, square_clip(9))
    )


def test_scoring_settings_are_tuned_without_a_run_each(monkeypatch):
    monkeypatch.setattr("jaxbg.tuning.tuner._FEW_RUNS", 0)
    detector, activities = colour_distance(4.0), []
    result = jaxbg.tune(
        jaxbg.replace(detector, {"model.noise": 14.0}),
        square_clip(contrast=24),
        "model.noise",
        progress=lambda activity, best: activities.append(activity),
    )
    assert result.before.validation_cost > 0.5 > 0.05 > result.after.validation_cost
    assert not any("measuring" in activity for activity in activities)


def test_a_slope_is_the_change_in_the_score_for_a_unit_step():
    detector, clip = colour_distance(4.0), square_clip(contrast=24)
    footage, nudged = Footage(clip, 12, 0.3, 2**30), jaxbg.replace(detector, {"model.noise": 20.0})
    player, nudge = Player(footage, detector, 1, 2**30), Nudge(nudged, 0.5)
    cache = player.replay(detector, {"model.noise": nudge}).cache
    squares = (np.float64(clip.frames()[footage.fit]) - 100) ** 2
    expected = (squares / 20**2 - squares / 10**2) / 0.5
    for slope in (cache.slopes["model.noise"], player.slope(nudge, cache)):
        np.testing.assert_allclose(slope, expected, rtol=2e-3, atol=1e-4)


def test_the_default_choice_includes_appearance():
    detector = jaxbg.presets.default()
    assert {"model.still.darker", "model.in_flow", "admission.sure"} <= set(usual(detector))
    # It acts through what is learnt, so scoring a frame again would not show its effect.
    assert "model.still.rate" not in scoring_settings(detector)


@pytest.mark.slow
def test_the_default_settings_stay_in_range_and_are_judged_by_a_full_run():
    clip = square_clip(contrast=8)
    result = jaxbg.tune(small_detector(), clip, loss=losses.cross_entropy, rounds=1)
    assert result.after.validation_cost < result.before.validation_cost
    for value, spec in parts.settings(result.detector).values():
        assert spec.is_static or np.float32(spec.low) <= value <= np.float32(spec.high)
    held_out = evaluate(result.detector, clip.labelled_only(Footage(clip, 0, 0.3, 0).validation))
    assert result.after.validation == [held_out.counts]


@pytest.mark.parametrize(
    ("labelled", "held_out"),
    [([20, 30], [30]), (range(10, 20), [12, 15, 18]), (range(10, 31), [13, 14, 20, 21, 27, 28])],
)
def test_spells_from_across_the_clip_are_held_out(labelled, held_out):
    footage = Footage(square_clip().labelled_only(labelled), 0, 0.3, 0)
    assert footage.validation == held_out
    assert sorted(footage.fit + footage.validation) == list(labelled)


def test_a_gain_that_harms_validation_is_not_returned():
    def tuned_level(is_foreground_when_held_out):
        frames, truth = passing_square(60, contrast=60)
        frames[10:, 18:, :16] += 12
        truth[10:, 18:, :16] = True
        held_out = Footage(datasets.from_arrays(frames, truth), 0, 0.3, 0).validation
        truth[held_out, 18:, :16] = is_foreground_when_held_out
        clip = datasets.from_arrays(frames, truth)
        result = jaxbg.tune(small_detector(20.0), clip, "threshold.level")
        assert result.after.validation_cost <= result.before.validation_cost
        return result.detector.threshold.level

    # Both fit to the same labels, which ask for a low level; only their validation differs.
    assert tuned_level(True) < 10 < 15 < tuned_level(False)


def test_a_trial_that_is_worse_where_it_was_fitted_is_not_returned():
    costs = [(0.10, 0.30), (0.05, 0.20), (0.12, 0.01)]
    trials = [Trial(small_detector(), [], [], *pair) for pair in costs]
    assert _best(trials[0].detector, trials).after is trials[1]


@pytest.mark.parametrize("rate", [0.1, 0.01])
@pytest.mark.slow
def test_background_footage_is_tuned_to_a_false_alarm_rate(rate):
    def background(seed):
        return datasets.from_arrays(passing_square(120, seed, contrast=0)[0])

    result = jaxbg.tune(small_detector(), background(0), false_alarm=rate)
    unseen = evaluate(result.detector, background(1).as_background())
    assert unseen.measures.false_positive_rate == pytest.approx(rate, rel=0.25)


def test_misses_are_minimised_under_a_cap():
    result = jaxbg.tune(small_detector(), square_clip(contrast=4), "threshold", false_alarm=0.02)
    before, after = (trial.fit[0].measures() for trial in result)
    assert 0.005 < after.false_positive_rate < 0.022
    assert after.recall > before.recall + 0.3


@pytest.mark.slow
def test_a_threshold_map_rises_where_the_scene_is_rough():
    def clip(seed):
        frames, truth = passing_square(60, contrast=12)
        flicker = np.random.default_rng(seed).choice([0, 14], (50, 1, 1))
        frames[10:, 19:] += flicker.astype(np.uint8)
        return datasets.from_arrays(frames, truth)

    flat, mapped = (
        jaxbg.tune(small_detector(), clip(0), "threshold.level", threshold_map=wanted).detector
        for wanted in (False, True)
    )
    level = mapped.threshold.level
    assert level.shape == (24, 32)
    assert level[20:].mean() > 2 * level[9:15].mean()
    assert f_measure(mapped, clip(1)) > max(0.9, f_measure(flat, clip(1)) + 0.1)


@pytest.mark.parametrize("budget", [0, 2**30], ids=["read again", "kept"])
def test_a_replay_agrees_with_stream_despite_a_delay_and_a_working_size(budget):
    detector = dataclasses.replace(
        small_detector(), features=Lagging(blocks=("intensity",)), resolution=12
    )
    clip = square_clip(contrast=40)
    footage = Footage(clip, 12, 0.3, budget)
    replay = Player(footage, detector, 0, 2**30, objects=True).replay(detector)
    assert replay.validation == evaluate(detector, clip.labelled_only(footage.validation))
    assert replay.validation.objects.found > 0
    streamed = np.stack([found.margin for found in jaxbg.stream(detector, clip.frames())])
    redone = margins(detector, replay.cache, {}, np.arange(len(footage.fit)))
    np.testing.assert_allclose(redone, streamed[footage.fit], atol=1e-5)


def test_the_cache_does_not_grow_with_the_clip():
    def cache_bytes(length, budget):
        footage = Footage(square_clip(length=length), 6, 0.3, budget)
        player = Player(footage, small_detector(), 0, budget)
        return memory.size_in_bytes(player.replay(small_detector()).cache)

    assert cache_bytes(100, 2**30) == cache_bytes(400, 2**30)
    assert cache_bytes(400, 200_000) < 1.05 * 200_000


@pytest.mark.parametrize("path", jaxbg.tuning.float_settings(jaxbg.presets.mittal()))
def test_coordinates_start_at_the_value_and_cannot_leave_its_range(path):
    entry = parts.settings(jaxbg.presets.mittal())[path]
    axis = Axis.of(entry, 1.0)
    values = np.array([axis.moved(entry.value, step) for step in (-20.0, -1.0, 0.0, 1.0, 20.0)])
    assert values[2] == entry.value
    assert axis.low <= values[0] < values[-1] <= axis.high
    assert (np.diff(values) >= 0).all()
    assert jax.grad(axis.moved, 1)(entry.value, 0.0) > 0


@pytest.mark.parametrize("name", jaxbg.presets.PRESETS)
def test_every_preset_has_a_level_that_raises_its_threshold(name):
    detector = jaxbg.presets.named(name)
    path, state = level_setting(detector), detector.threshold.init((2, 2))
    raised = jaxbg.replace(detector, {path: parts.settings(detector)[path].value + 1})
    assert (raised.threshold.current(state) > detector.threshold.current(state)).all()


def test_direct_settings_are_those_that_the_decision_reads():
    direct = direct_settings(jaxbg.presets.mittal())
    assert "threshold.false_alarm" in direct
    assert "threshold.rate" not in direct
    assert all(path.startswith(("threshold.", "cleanup.")) for path in direct)


@pytest.mark.parametrize(
    ("labelled", "options", "complaint"),
    [
        (range(60), {"settings": "threshold.levle"}, "did you mean 'threshold.level'"),
        (range(60), {"settings": "model.samples"}, "no gradient"),
        (range(60), {"settings": []}, "no settings"),
        (range(60), {"false_alarm": 2}, "between 0 and 1"),
        (range(60), {"validation": 1}, "between 0 and 1"),
        ([0, 1, 30], {}, "two labelled frames"),
        ([8, 30], {}, "only one labelled frame shows foreground"),
        ([8, 9], {}, "false-alarm rate"),
    ],
)
def test_what_cannot_be_tuned_says_why(labelled, options, complaint):
    with pytest.raises(JaxbgError, match=complaint):
        jaxbg.tune(small_detector(), square_clip().labelled_only(labelled), **options)
