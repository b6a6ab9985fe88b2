"""Rounds of descent on a cache, each checked by a full re-run."""

import dataclasses
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxbg._base import parts
from jaxbg._driver.detector import Detector
from jaxbg.evaluation.labels import FOREGROUND
from jaxbg.evaluation.metrics import Counts
from jaxbg.evaluation.objects import ObjectCounts
from jaxbg.tuning.coordinates import Axis, Move
from jaxbg.tuning.descent import descend
from jaxbg.tuning.objectives import Objective
from jaxbg.tuning.replay import Cache, Player, excess_on_objects
from jaxbg.tuning.selection import LEVELS

# A secant spans about a doubling: far enough to see past the noise of hard decisions.
_SECANT = 0.7
_RATE = 0.25
# A descent, or a far dearer round, that removes less than this share of the cost is not repeated.
_WORTHWHILE_DESCENT, _WORTHWHILE_ROUND = 0.1, 0.25
# A detector whose cost is above this may be too far off for a gradient to help.
_LOST = 0.4
# The shares of the average object that the levels of a sweep leave unmarked.
_SWEEP = (0.01, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)


@dataclasses.dataclass(frozen=True)
class Trial:
    """A detector, and its hard mask's counts on each clip's two stretches.

    The counts of objects are all 0 unless objects were aimed at.
    """

    detector: Detector
    fit: list[Counts]
    validation: list[Counts]
    fit_cost: float
    validation_cost: float
    fit_objects: Sequence[ObjectCounts] = ()
    validation_objects: Sequence[ObjectCounts] = ()

    def __getitem__(self, index: int) -> Any:
        # Programs unpack a trial as these five.
        return (self.detector, self.fit, self.validation, self.fit_cost, self.validation_cost)[
            index
        ]


class _Position(NamedTuple):
    trial: Trial
    caches: list[Cache]
    axes: dict[str, Axis]

    def room(self, path: str) -> tuple[float, float]:
        return self.axes[path].room(parts.settings(self.trial.detector)[path].value)

    def moved(self, move: Move) -> Detector:
        return move.applied(self.trial.detector, self.axes, self.caches[0].truth.shape[1:])


class Search:
    """Walks downhill on the fit stretches alone. `trials` records every full re-run."""

    def __init__(
        self,
        players: Sequence[Player],
        objective: Objective,
        *,
        direct: Sequence[str],
        indirect: Sequence[str],
        maps: Sequence[str],
        steps: int,
        seed: int,
        announce: Callable[[str], None],
    ) -> None:
        self._players, self._objective, self._announce = players, objective, announce
        self._direct, self._indirect, self._maps = direct, indirect, maps
        self._level = next((path for path in LEVELS if path in direct), "")
        self._steps, self._random = steps, np.random.default_rng(seed)
        # The next secant of each setting that has an effect. Its sign is the way to look.
        self._secants = dict.fromkeys(indirect, _SECANT)
        self.trials: list[Trial] = []

    def run(self, detector: Detector, rounds: int) -> None:
        self._announce("running the detector as given")
        self._here = self._visit(detector)
        if self._here.trial.fit_cost > _LOST:
            self._guess_level()
        if self._objective.objects:
            self._sweep_level()
        self._settle(runs=2 if self._indirect else 4)
        for _ in range(rounds):
            cost = self._here.trial.fit_cost
            self._explore()
            if self._here.trial.fit_cost >= (1 - _WORTHWHILE_ROUND) * cost:
                break
        # Last, because a map can fit where the objects went, and then the flat result is better.
        if self._maps:
            self._settle(runs=3, maps=self._maps)

    def _guess_level(self) -> None:
        """Far off, the loss is flat. So try the level that marks as many pixels as it should."""
        caches = self._here.caches
        share = np.mean([np.mean(cache.truth == FOREGROUND) for cache in caches])
        share += (1 - share) * self._objective.false_alarm
        if self._level:
            excess = np.concatenate([np.ravel(cache.snapshots.excess[:, -1]) for cache in caches])
            self._accept(self._visit(self._raised(np.quantile(excess, 1 - share))))

    def _sweep_level(self) -> None:
        """Faint objects far under the level give no gradient, so try levels among their scores."""
        caches = self._here.caches
        excess, weights = map(np.concatenate, zip(*map(excess_on_objects, caches), strict=True))

        def cached_cost(detector: Detector) -> float:
            scores = (p.rescore(detector, c) for p, c in zip(self._players, caches, strict=True))
            return statistics.fmean(map(self._objective.cost, scores))

        if self._level and weights.size:
            steps = np.quantile(excess, _SWEEP, weights=weights, method="inverted_cdf")
            self._accept(self._visit(min(map(self._raised, steps), key=cached_cost)))

    def _raised(self, step: Any) -> Detector:
        """The present detector, with `step` added to its level."""
        detector = self._here.trial.detector
        value, spec = parts.settings(detector)[self._level]
        return parts.replace(detector, {self._level: np.clip(value + step, spec.low, spec.high)})

    def _settle(self, runs: int, maps: Sequence[str] = ()) -> None:
        """Tune the direct settings. They change what is learnt, so one descent is not enough."""
        rate, last_run = _RATE, len(self.trials) + runs
        while self._direct and len(self.trials) < last_run:
            start = self._here
            move = self._descend(start, {}, rate, maps)
            if not self._accept(self._visit(start.moved(move))):
                halved = jax.tree.map(lambda coordinate: coordinate / 2, move)
                self._accept(self._visit(start.moved(halved)))
                rate /= 2
            elif self._here.trial.fit_cost > (1 - _WORTHWHILE_DESCENT) * start.trial.fit_cost:
                return
            rate /= 2

    def _explore(self) -> None:
        """Move every setting at once, with scores taken as linear in the indirect ones."""
        start = self._here
        self._measure_slopes(start)
        for _ in range(2 if self._secants else 0):
            move = self._descend(start, self._secants, _RATE / 2)
            there = self._visit(start.moved(move))
            improved = self._accept(there)
            if self._direct:
                polish = self._descend(there, {}, _RATE / 2)
                improved |= self._accept(self._visit(there.moved(polish)))
            for path, secant in self._secants.items():
                length = abs(secant) if improved else abs(secant) / 2
                self._secants[path] = math.copysign(length, float(move.shifts[path]))
            if improved:
                return

    def _measure_slopes(self, position: _Position) -> None:
        """One run for each indirect setting, which also shows what it does through hard choices."""
        for path, secant in list(self._secants.items()):
            self._announce(f"measuring the effect of {path}")
            below, above = position.room(path)
            secant = secant if below <= secant <= above else -secant
            nudged = position.moved(Move({path: jnp.float32(secant)}, {}))
            for player, cache in zip(self._players, position.caches, strict=True):
                cache.slopes[path] = (player.excess(nudged) - cache.snapshots.excess) / secant
            if not any(cache.slopes[path].any() for cache in position.caches):
                del self._secants[path]

    def _descend(
        self,
        position: _Position,
        secants: Mapping[str, float],
        rate: float,
        maps: Sequence[str] = (),
    ) -> Move:
        """An indirect setting may move as far as its secant's length, if it has one."""
        self._announce("following the gradient")
        bounds = {path: position.room(path) for path in position.axes}
        for path in self._indirect:
            (below, above), reach = bounds[path], abs(secants.get(path, 0.0))
            bounds[path] = max(below, -reach), min(above, reach)
        for cache in position.caches:
            # Every descent has the same slopes, so that one compiled program serves them all.
            flat = jnp.zeros_like(cache.snapshots.excess)
            cache.slopes.update({path: flat for path in self._indirect if path not in cache.slopes})
        return descend(
            position.trial.detector,
            position.caches,
            position.axes,
            Move.none(position.axes, maps, position.caches[0].truth.shape[1:]),
            bounds,
            loss=self._objective.loss,
            # False alarms are too rare to be counted in a few frames.
            whole_cache=self._objective.false_alarm > 0,
            trust=max(1 - position.trial.fit_cost, 0),
            rate=rate,
            steps=self._steps,
            random=self._random,
        )

    def _visit(self, detector: Detector) -> _Position:
        fit, validation, caches = zip(*(p.replay(detector) for p in self._players), strict=True)
        self.trials.append(
            Trial(
                detector,
                fit=[score.counts for score in fit],
                validation=[score.counts for score in validation],
                fit_cost=statistics.fmean(map(self._objective.cost, fit)),
                validation_cost=statistics.fmean(map(self._objective.cost, validation)),
                fit_objects=[score.objects for score in fit],
                validation_objects=[score.objects for score in validation],
            )
        )
        self._announce("checked by a full re-run")
        # A threshold's natural unit is how far scores typically lie from it.
        excess = (
            float(np.median(np.abs(np.asarray(caches[0].snapshots.excess)[:, -1, ::3, ::3]))) or 1.0
        )
        entries = parts.settings(self.trials[0].detector)
        axes = {
            path: Axis.of(entries[path], excess if path.startswith("threshold.") else 1.0)
            for path in [*self._direct, *self._indirect]
        }
        return _Position(self.trials[-1], list(caches), axes)

    def _accept(self, position: _Position) -> bool:
        is_better = position.trial.fit_cost < self._here.trial.fit_cost
        if is_better:
            self._here = position
        return is_better
