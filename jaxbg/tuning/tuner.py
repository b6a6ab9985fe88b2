"""`tune`: checks what it is given, runs the search, and picks the result."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import jax.numpy as jnp

from jaxbg._base import parts
from jaxbg._base.errors import JaxbgError
from jaxbg._driver.detector import Detector
from jaxbg.evaluation.datasets import Clip
from jaxbg.tuning import selection
from jaxbg.tuning.footage import Footage
from jaxbg.tuning.objectives import Loss, objective
from jaxbg.tuning.replay import Player
from jaxbg.tuning.search import Search, Trial

# The share of a cache that is set aside for frames with foreground, when F is the aim.
_FOREGROUND_FOCUS = 0.6
# Up to this many scoring settings get a run each, which also shows how the threshold adapts.
_FEW_RUNS = 4


class Tuning(NamedTuple):
    """`after` is `before` if nothing better was found."""

    before: Trial
    after: Trial

    @property
    def detector(self) -> Detector:
        return self.after.detector


def tune(
    detector: Detector,
    clips: Clip | Iterable[Clip],
    settings: str | Iterable[str] | None = None,
    *,
    false_alarm: float | None = None,
    objects: bool = False,
    threshold_map: bool = False,
    loss: Loss | None = None,
    validation: float = 0.3,
    rounds: int = 3,
    steps: int = 40,
    cache_bytes: int = 2**29,
    seed: int = 0,
    progress: Callable[[str, Tuning | None], None] = lambda activity, best: None,
) -> Tuning:
    """Fit settings to clips. The result is never worse on the validation stretches.

    Args:
        detector: where to start.
        clips: from `jaxbg.evaluation.datasets`. Truth may cover only a few frames. With
            `false_alarm`, a clip with no truth is taken to show only background.
        settings: dotted paths, or parts such as "cleanup". By default, the `direct_settings`,
            those with which the model scores a frame, and the features', model's and admission
            rule's own; with no foreground to learn from, the threshold's level alone. For
            `accurate`, the default is its clean-up's `network`, `bias`, `trust` and `wariness`.
        false_alarm: the share of background pixels that the mask may mark. With foreground, misses
            are minimised under this cap; without, it is the target. By default F is maximised.
        objects: maximise √(F × object F), in which a small object counts as much as a large one.
        threshold_map: give each pixel its own threshold. The result then fits one frame size.
        loss: replaces the smooth loss that is followed, but not the hard count that judges.
            `jaxbg.losses.pixels_and_objects` is the exception: it implies `objects`.
        validation: the share of each clip's labelled frames that is not fitted to.
        rounds: the most times that each indirect setting's effect is measured, by one run each.
        steps: gradient steps between two full re-runs.
        cache_bytes: the most that a cache of scores takes, and the most that kept frames take.
        seed: of the order in which cached frames are drawn.
        progress: called with what is being done, and the best result so far.

    Returns:
        A `Tuning`, with the `detector` found and its counts `before` and `after`.
    """
    clips = [clips] if isinstance(clips, Clip) else list(clips)
    if not clips or not all(isinstance(clip, Clip) for clip in clips):
        raise JaxbgError("give one or more clips, such as datasets.from_arrays(frames, truth)")
    if not 0 < validation < 1:
        raise JaxbgError(f"validation must be a share between 0 and 1, not {validation:g}")
    if min(rounds, steps) < 1:
        raise JaxbgError(f"rounds and steps must be at least 1, not {rounds} and {steps}")
    if settings is not None:
        settings = selection.expand(detector, settings)

    progress("reading the clips", None)
    budget = cache_bytes // len(clips)
    if false_alarm is not None:
        clips = [clip if clip.truth else clip.as_background() for clip in clips]
    footage = [
        Footage(clip, detector.warmup, validation, budget, detector.levels) for clip in clips
    ]
    has_foreground = any(each.has_foreground for each in footage)
    aim = objective(footage, false_alarm, objects, loss)

    if settings is None:
        settings = (
            selection.usual(detector) if has_foreground else [selection.level_setting(detector)]
        )
    maps = [selection.level_setting(detector)] if threshold_map else []
    settings = list(dict.fromkeys([*settings, *maps]))
    if not settings:
        raise JaxbgError("there are no settings to tune")
    if maps and len({each.first.shape[:2] for each in footage}) > 1:
        raise JaxbgError("a threshold map belongs to one camera, but the clips differ in size")

    direct = selection.direct_settings(detector)
    indirect = [path for path in settings if path not in (*direct, selection.NETWORK)]
    scoring = [path for path in selection.scoring_settings(detector) if path in indirect]
    if len(scoring) <= _FEW_RUNS:
        scoring = []
    focus = 0 if aim.false_alarm else _FOREGROUND_FOCUS
    search = Search(
        [Player(each, detector, len(indirect), budget, focus, aim.objects) for each in footage],
        aim,
        direct=[path for path in settings if path in direct],
        scoring=scoring,
        indirect=[path for path in indirect if path not in scoring],
        maps=maps,
        network=selection.NETWORK in settings,
        steps=steps,
        seed=seed,
        announce=lambda activity: progress(activity, _best(detector, search.trials)),
    )
    search.run(_with_flat_maps(detector, maps, footage[0].first.shape[:2]), rounds)
    best = _best(detector, search.trials)
    assert best is not None
    return best


def _with_flat_maps(detector: Detector, maps: Sequence[str], shape: tuple[int, ...]) -> Detector:
    """Maps from the start, so that every run shares one compiled program."""
    values = {path: parts.settings(detector)[path].value for path in maps}
    return parts.replace(detector, {p: jnp.full(v.shape or shape, v) for p, v in values.items()})


def _best(given: Detector, trials: Sequence[Trial]) -> Tuning | None:
    """Of the trials that do no harm on either stretch, the best over both."""
    if not trials:
        return None
    before = dataclasses.replace(trials[0], detector=given)
    # A trial that is worse where it was fitted has upset what is learnt, and validates by luck.
    harmless = [
        trial
        for trial in trials[1:]
        if trial.fit_cost <= before.fit_cost and trial.validation_cost <= before.validation_cost
    ]
    return Tuning(before, min([before, *harmless], key=lambda t: t.fit_cost + t.validation_cost))
