"""Running a detector over labelled clips, and CDnet's averages of the results."""

import dataclasses
import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg._base.prefetch import prefetch
from jaxbg._driver.detector import Detector
from jaxbg._driver.streaming import stream
from jaxbg.evaluation.curves import Curves, ScoreHistogram
from jaxbg.evaluation.datasets import Clip
from jaxbg.evaluation.labels import UNKNOWN
from jaxbg.evaluation.metrics import Counts, Measures, count, total
from jaxbg.evaluation.objects import ObjectCounts, count_objects, pooled
from jaxbg.io.images import Size, resize, size_of

# Frames go in batches, which hides the cost of a compiled call or a change of thread.
_BATCH_PIXELS = 1_300_000
_LONGEST_BATCH = 32


class Result(NamedTuple):
    """One frame's mask at the truth's size, with its margin and its truth where they exist."""

    frame: int
    mask: np.ndarray
    margin: np.ndarray | None
    truth: np.ndarray | None


@dataclasses.dataclass(frozen=True)
class Score:
    """The `counts` of pixels, their `measures`, any `curves`, and the counts of `objects`."""

    counts: Counts
    curves: Curves | None = None
    objects: ObjectCounts = dataclasses.field(default_factory=ObjectCounts)

    @property
    def measures(self) -> Measures:
        return self.counts.measures()


def evaluate(detector: Detector, clip: Clip, *, curves: bool = False) -> Score:
    """Score a detector on a clip.

    Args:
        detector: the settings, such as `jaxbg.presets.default()`.
        clip: from `jaxbg.evaluation.datasets`.
        curves: whether to sweep a threshold over the margin too.

    Returns:
        A `Score`, with the `counts` of pixels, their `measures`, any `curves`, and the counts of
        `objects`.
    """
    if not clip.truth:
        raise JaxbgError(f"{clip.title}: no frame has truth")
    return score(itertools.islice(detect(detector, clip), max(clip.truth) + 1), curves=curves)


def detect(detector: Detector, clip: Clip) -> Iterator[Result]:
    """Detection runs in a thread of its own, while this one reads truth and counts."""
    detections, length = stream(detector, clip.frames()), _batch_length(clip.size)
    batches = (batch for batch in iter(lambda: list(itertools.islice(detections, length)), []))
    for index, found in enumerate(itertools.chain.from_iterable(prefetch(batches, depth=2))):
        mask, margin = np.asarray(found.mask), np.asarray(found.margin)
        yield Result(index, resize(mask, clip.size), margin, clip.truth.get(index))


def _batch_length(size: Size) -> int:
    return min(max(1, _BATCH_PIXELS // math.prod(size)), _LONGEST_BATCH)


def recorded(masks: Mapping[int, np.ndarray], clip: Clip) -> Iterator[Result]:
    """Masks that were made earlier, for the frames that have truth."""
    return (Result(index, masks[index], None, truth) for index, truth in clip.truth.items())


def score(results: Iterable[Result], *, curves: bool = False) -> Score:
    counts, objects, histogram = total([]), ObjectCounts(), ScoreHistogram.empty()
    for batch in _labelled_batches(results):
        masks, truths = [result.mask for result in batch], [result.truth for result in batch]
        counts = total([counts, count(masks, truths)])
        objects = pooled([objects, count_objects(masks, truths)])
        if curves:
            margins = [resize(result.margin, size_of(result.mask)) for result in batch]
            histogram = histogram.add(np.stack(margins), np.stack(truths))
    return Score(counts, histogram.curves() if curves else None, objects)


def _labelled_batches(results: Iterable[Result]) -> Iterator[list[Any]]:
    """Batches of one length, so that one program bins them all."""
    labelled = (result for result in results if result.truth is not None)
    for first in labelled:
        length = _batch_length(size_of(first.mask))
        batch = [first, *itertools.islice(labelled, length - 1)]
        unscored = first._replace(truth=np.full(first.mask.shape, UNKNOWN, np.uint8))
        yield batch + [unscored] * (length - len(batch))


def summary(scores: Mapping[str, Score]) -> dict[str, Any]:
    """Figures for each clip, named "category/clip", then their means by CDnet's rule.

    A category is the plain mean of its clips, and "overall" is the plain mean of the categories.
    Objects are pooled instead, because a clip may have very few of some size.
    """
    members: dict[str, list[Score]] = {}
    for title, each in scores.items():
        members.setdefault(title.partition("/")[0], []).append(each)
    means = {name: _mean([_figures(each) for each in group]) for name, group in members.items()}
    return {
        "overall": _mean(list(means.values())) | _object_figures(scores.values()),
        "categories": {name: means[name] | _object_figures(members[name]) for name in members},
        "clips": {
            title: _figures(each)
            | each.counts._asdict()
            | _object_figures([each])
            | each.objects._asdict()
            for title, each in scores.items()
        },
    }


def _object_figures(scores: Iterable[Score]) -> dict[str, float]:
    return pooled(each.objects for each in scores).measures()._asdict()


def _figures(clip_score: Score) -> dict[str, float]:
    figures = clip_score.measures._asdict()
    if curves := clip_score.curves:
        figures |= {
            "roc_area": curves.roc_area,
            "average_precision": curves.average_precision,
            "best_f_measure": curves.best_f_measure,
            "recall_at_1e-3": curves.recall_at(1e-3),
        }
    return figures


def _mean(rows: list[dict[str, float]]) -> dict[str, float]:
    """A figure that is undefined for one row is left out of its mean."""
    defined = {name: [row[name] for row in rows if not math.isnan(row[name])] for name in rows[0]}
    return {name: statistics.fmean(values or [math.nan]) for name, values in defined.items()}
