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
from jaxbg.tuning.adaptation import adapted
from jaxbg.tuning.coordinates import Axis, Move
from jaxbg.tuning.descent import Pull, descend
from jaxbg.tuning.objectives import Objective
from jaxbg.tuning.replay import Cache, Nudge, Player, excess_on_objects
from jaxbg.tuning.selection import LEVELS

# A secant spans about a doubling: far enough to see past the noise of hard decisions.
_SECANT = 0.7
# Scores are smooth, so a shorter one serves the scoring settings.
_NUDGE = 0.15
# The cost of moving a setting by one unit, as a share of the cost that is left.
_PULL = 0.0125
_SETTLING_RUNS = 12
# The cache does not show what a move does to the learnt state, so one descent goes only so far.
# That reach shrinks after each move that fails, and settling ends at the least one.
_REACH, _LEAST_REACH = 0.5, 0.05
# Adam's first step, as a share of the reach.
_RATE = 0.3
# The scoring settings' slopes change slowly, and are measured again after this many runs.
_SLOPE_LIFE = 3
# A descent, or a far dearer round, is repeated only if it removes this share of the cost.
_WORTHWHILE_DESCENT, _WORTHWHILE_ROUND = 0.01, 0.1
# Below this cost, a model that has had its scoring settings tuned is not worth a round.
_GOOD = 0.05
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
        scoring: Sequence[str],
        indirect: Sequence[str],
        maps: Sequence[str],
        network: bool,
        steps: int,
        seed: int,
        announce: Callable[[str], None],
    ) -> None:
        self._players, self._objective, self._announce = players, objective, announce
        self._cheap, self._scoring = [*direct, *scoring], scoring
        self._indirect, self._maps, self._network = indirect, maps, network
        self._level = next((path for path in LEVELS if path in direct), "")
        self._steps, self._random = steps, np.random.default_rng(seed)
        # The next secant of each setting that has an effect. Its sign is the way to look.
        self._secants = dict.fromkeys(indirect, _SECANT)
        self.trials: list[Trial] = []

    def run(self, detector: Detector, rounds: int) -> None:
        self._announce("running the detector as given")
        self._here = self._visit(detector)
        if self._network:
            self._adapt(rounds)
        if self._here.trial.fit_cost > _LOST:
            self._guess_level()
        if self._objective.objects:
            self._sweep_level()
        self._settle(_SETTLING_RUNS)
        for _ in range(rounds):
            cost = self._here.trial.fit_cost
            if self._scoring and cost < _GOOD:
                break
            self._explore()
            if self._here.trial.fit_cost >= (1 - _WORTHWHILE_ROUND) * cost:
                break
        # Last, because a map can fit where the objects went, and then the flat result is better.
        if self._maps:
            self._settle(runs=3, maps=self._maps)

    def _adapt(self, rounds: int) -> None:
        """Train the clean-up's network further. Its new masks change what the next round reads."""
        for _ in range(rounds):
            self._announce("training the network")
            trial, caches, _ = self._here
            candidate = adapted(trial.detector, caches, self._steps, self._random)
            if not self._accept(self._visit(candidate)):
                return

    def _guess_level(self) -> None:
        """Far off, the loss is flat. So try the level that marks as many pixels as it should."""
        caches = self._here.caches
        share = np.mean([np.mean(cache.truth == FOREGROUND) for cache in caches])
        share += (1 - share) * self._objective.false_alarm
        if self._level:
            excess = np.concatenate([np.ravel(cache.snapshots.excess) for cache in caches])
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
        """Tune the cheap settings. They change what is learnt, so one descent is not enough."""
        reach, last_run = _REACH, len(self.trials) + runs
        while self._cheap and len(self.trials) < last_run and reach > _LEAST_REACH:
            start = self._here
            move = self._descend(start, {}, reach, maps)
            if not self._accept(self._visit(start.moved(move))):
                halved = jax.tree.map(lambda coordinate: coordinate / 2, move)
                if not self._accept(self._visit(start.moved(halved))):
                    reach /= 2
                reach /= 2
            elif self._here.trial.fit_cost > (1 - _WORTHWHILE_DESCENT) * start.trial.fit_cost:
                return

    def _explore(self) -> None:
        """Move every setting at once, with scores taken as linear in the indirect ones."""
        start = self._here
        self._measure_slopes(start)
        for _ in range(2 if self._secants else 0):
            move = self._descend(start, self._secants, _REACH / 2)
            there = self._visit(start.moved(move))
            improved = self._accept(there)
            if self._cheap:
                polish = self._descend(there, {}, _REACH / 2)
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
            nudge = _nudge(position.trial.detector, path, position.axes[path], secant)
            for player, cache in zip(self._players, position.caches, strict=True):
                cache.slopes[path] = player.slope(nudge, cache)
            if not any(cache.slopes[path].any() for cache in position.caches):
                del self._secants[path]

    def _descend(
        self,
        position: _Position,
        secants: Mapping[str, float],
        reach: float,
        maps: Sequence[str] = (),
    ) -> Move:
        """A cheap setting may move by `reach`, and an indirect one by its secant, if it has one."""
        self._announce("following the gradient")
        reaches = dict.fromkeys(self._cheap, reach)
        reaches |= {path: abs(secants.get(path, 0.0)) for path in self._indirect}
        if self._level:
            reaches[self._level] = math.inf
        bounds = {}
        for path, far in reaches.items():
            below, above = position.room(path)
            bounds[path] = max(below, -far), min(above, far)
        for player, cache in zip(self._players, position.caches, strict=True):
            # Every descent has the same slopes, so that one compiled program serves them all.
            flat = player.flat_slope()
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
            pull=self._pull(position),
            rate=_RATE * reach,
            steps=self._steps,
            random=self._random,
        )

    def _pull(self, position: _Position) -> Pull:
        """A poor detector's settings are not worth staying near."""
        given, here = (parts.settings(trial.detector) for trial in (self.trials[0], position.trial))
        travelled = {
            path: jnp.mean(axis.origin(here[path].value) - axis.origin(given[path].value))
            for path, axis in position.axes.items()
        }
        trust = max(1 - self.trials[0].fit_cost, 0)
        return Pull(np.float32(_PULL * trust * position.trial.fit_cost), travelled)

    def _visit(self, detector: Detector) -> _Position:
        given = parts.settings(self.trials[0].detector if self.trials else detector)
        due = () if len(self.trials) % _SLOPE_LIFE else self._scoring
        nudges = {path: _nudge(detector, path, Axis.of(given[path], 1.0), _NUDGE) for path in due}
        replays = (player.replay(detector, nudges) for player in self._players)
        fit, validation, caches = zip(*replays, strict=True)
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
            float(np.median(np.abs(np.asarray(caches[0].snapshots.excess)[:, ::3, ::3]))) or 1.0
        )
        axes = {
            path: Axis.of(given[path], excess if path.startswith("threshold.") else 1.0)
            for path in [*self._cheap, *self._indirect]
        }
        return _Position(self.trials[-1], list(caches), axes)

    def _accept(self, position: _Position) -> bool:
        is_better = position.trial.fit_cost < self._here.trial.fit_cost
        if is_better:
            self._here = position
        return is_better


def _nudge(detector: Detector, path: str, axis: Axis, step: float) -> Nudge:
    """The step goes the other way if it would leave the range."""
    value = parts.settings(detector)[path].value
    below, above = axis.room(value)
    step = step if below <= step <= above else -step
    return Nudge(parts.replace(detector, {path: axis.moved(value, step)}), step)
