"""What tuning aims at: a smooth loss to follow, and a hard count to be judged by."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jax import Array, lax

from jaxbg import losses
from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation.labels import classes
from jaxbg.evaluation.metrics import Counts
from jaxbg.evaluation.objects import MIN_AREA
from jaxbg.evaluation.scoring import Score
from jaxbg.tuning.footage import Footage

type Loss = Callable[[Array, Array, Array], Array]
"""A function of margins, truth and a temperature, like those in `jaxbg.losses`."""


class Objective(NamedTuple):
    """`cost` is never negative, and 0 is perfect. `false_alarm` is 0 unless a rate is aimed at.

    With `objects`, the cost reads their counts, and the loss takes their `weights`.
    """

    loss: Callable[..., Array]
    cost: Callable[[Score], float]
    false_alarm: float = 0
    objects: bool = False


def objective(
    footage: Sequence[Footage], false_alarm: float | None, objects: bool, loss: Loss | None
) -> Objective:
    if objects or loss is losses.pixels_and_objects:
        if false_alarm is not None:
            raise JaxbgError("aim at objects or at a false-alarm rate, not at both")
        return _for_objects(footage, loss)
    has_foreground = any(each.has_foreground for each in footage)
    if false_alarm is None:
        if not has_foreground:
            raise JaxbgError(
                "no labelled frame shows foreground: label some, or aim at a false-alarm rate"
            )
        return Objective(loss or losses.f_measure, _errors_share)
    if not 0 < false_alarm < 1:
        raise JaxbgError(f"the false-alarm rate must lie between 0 and 1, not {false_alarm:g}")

    def log_excess(counts: Counts) -> float:
        background = counts.false_positives + counts.true_negatives
        return math.log((counts.false_positives + 1) / (false_alarm * background + 1))

    def capped_misses(score: Score) -> float:
        counts = score.counts
        foreground = counts.true_positives + counts.false_negatives
        return counts.false_negatives / (foreground + 1) + max(log_excess(counts), 0)

    smooth = losses.capped_misses if has_foreground else losses.false_alarm_gap
    return Objective(
        loss or functools.partial(_calibrated, smooth, false_alarm),
        capped_misses if has_foreground else lambda score: abs(log_excess(score.counts)),
        false_alarm,
    )


def _for_objects(footage: Sequence[Footage], loss: Loss | None) -> Objective:
    if not any(each.has_objects() for each in footage):
        raise JaxbgError(
            f"no labelled frame shows an object of {MIN_AREA} pixels or more: label some, "
            "or do not aim at objects"
        )
    if loss is None or loss is losses.pixels_and_objects:
        return Objective(losses.pixels_and_objects, _joint_errors, objects=True)
    return Objective(lambda *given, weights: loss(*given), _joint_errors, objects=True)


def _calibrated(
    loss: Callable[..., Array], false_alarm: float, margin: Array, truth: Array, temperature: Array
) -> Array:
    """`loss`, with its target moved so that it is met just when the hard mask meets `false_alarm`.

    The soft mask's tails alone can add up to more than a small rate.
    """
    _, background = classes(truth, margin.shape)
    soft, hard, pixels = (
        mask.sum(where=background, dtype=margin.dtype)
        for mask in (losses.soft_mask(margin, temperature), margin > 0, background)
    )
    allowed = (false_alarm * pixels + 1) * (soft + 1) / (hard + 1) - 1
    return loss(margin, truth, temperature, false_alarm=lax.stop_gradient(allowed / pixels.clip(1)))


def _joint_errors(score: Score) -> float:
    """1 − √(F × object F). A flood finds every object and makes no false blob, but has no F."""
    if not score.objects.objects:
        return _errors_share(score)
    return 1 - math.sqrt(score.measures.f_measure * score.objects.measures().object_f_measure)


def _errors_share(score: Score) -> float:
    """1 − F. On a clip with no foreground, where that is 0 or 1, the false-alarm rate."""
    counts = score.counts
    errors = counts.false_positives + counts.false_negatives
    if counts.true_positives + counts.false_negatives == 0:
        return errors / max(sum(counts), 1)
    return errors / (errors + 2 * counts.true_positives)
