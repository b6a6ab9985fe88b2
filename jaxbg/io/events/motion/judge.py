"""Which sightings are of an object that moves, and why the other tracks are set aside."""

import itertools
import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxbg.io.events.boxes import Box
from jaxbg.io.events.motion import paths
from jaxbg.io.events.motion.cases import TICK, Case, Claim, Doubt
from jaxbg.io.events.motion.proofs import Proofs
from jaxbg.io.events.motion.specks import Specks
from jaxbg.io.events.motion.tracks import Sighting, Track, follow
from jaxbg.io.reading.recording import ROUNDING_SECONDS, Frame

PATIENCE = 10.0
"""A sighting is judged within this many seconds, or five frames if they take longer."""
# An object that has paused for longer than this, and than one frame, must prove anew that it moves.
_PAUSE = 1.5


class Movement(NamedTuple):
    """Consecutive sightings of an object that moves, and a frame that shows it in `box`."""

    sightings: Sequence[Sighting]
    frame: Frame | None
    box: Box


class Judge:
    """Follows one recording's objects. Each track that never counts is added to `set_aside`."""

    def __init__(
        self, frame: Frame, still_area: float, numbers: Iterator[int], set_aside: Counter[str]
    ) -> None:
        self.objects: list[tuple[int, Box]] = []
        self._still_area, self._numbers, self._set_aside = still_area, numbers, set_aside
        self._proofs = Proofs(frame)
        self._specks = Specks(self._proofs.album)
        self._cases: dict[Track, Case] = {}
        self._claimants: dict[Case, Claim] = {}
        self._places: deque[tuple[int, paths.Edges]] = deque(maxlen=256)
        self._movements: list[Movement] = []
        self._now, self._ticked = frame.at.clock - 1 / frame.at.source.fps, -math.inf
        self._pause = _PAUSE

    @property
    def claimed_since(self) -> float:
        """The start of the earliest track that is only waiting to be believed."""
        return min((claim.since for claim in self._claimants.values()), default=math.inf)

    @property
    def undecided_since(self) -> float:
        """No earlier sighting will be counted."""
        return min([self.claimed_since, *(case.open_since for case in self._cases.values())])

    def update(self, frame: Frame, boxes: Sequence[Box]) -> list[Movement]:
        before, now, proofs = self._now, frame.at.clock, self._proofs
        proofs.previous, proofs.frame = proofs.frame, frame
        self._now, self._movements = now, []
        self._pause = max(_PAUSE, 1.5 * (now - before))
        horizon = now - max(PATIENCE, 4.5 * (now - before))
        # While nothing is in view, a picture a second is enough.
        tick = TICK if self._cases or boxes else 4 * TICK
        is_tick = now - self._ticked >= tick - ROUNDING_SECONDS
        self._take_bearings(frame, horizon, is_needed=is_tick or bool(boxes))
        if is_tick:
            proofs.album.keep(frame, horizon)

        placed = proofs.album.bearings.placed
        sightings = [Sighting(frame.at, placed(box), now - before, box) for box in boxes]
        tracks = follow(list(self._cases), sightings, self._numbers)
        self.objects = [(track.number, track.shown) for track in tracks]
        self._cases.update({each: proofs.open(each) for each in tracks if each.count == 1})
        self._hand_over(tracks, before)
        # Flakes that prove nothing still show that it is snowing. A sample of them is enough.
        for track in itertools.islice((each for each in tracks if each.count == 4), 3):
            if paths.lengths_travelled(path := list(track.trail)):
                self._specks.note(track, path, frame)
        for track, case in list(self._cases.items()):
            if track.is_lost(now):
                self._close(case)
                continue
            if track.seen == now:
                self._see(case, is_tick)
            if is_tick:
                self._tick(case, horizon)
        if is_tick:
            self._ticked = now
            self._decide_claims(now)
        return self._movements

    def finish(self) -> list[Movement]:
        self._movements = []
        self._close_all()
        return self._movements

    def _close_all(self) -> None:
        for case in list(self._cases.values()):
            self._close(case)
        self._decide_claims(math.inf)

    def _take_bearings(self, frame: Frame, horizon: float, is_needed: bool) -> None:
        """Tracks keep the coordinates in which they began, so those change only between tracks."""
        album = self._proofs.album
        album.bearings.follow(frame, horizon)
        if album.bearings.is_stretched(frame.size):
            self._close_all()
            is_needed = True
        if is_needed and album.bearings.pose is not None and not (self._cases or self._claimants):
            album.renew_bearings(self._proofs.previous)

    def _see(self, case: Case, is_tick: bool) -> None:
        track = case.track
        if track.box.area >= self._still_area:
            self._count(case, case.open_since)
        # A young track may be over before the next tick.
        elif (is_tick or 3 <= track.count <= 8) and self._needs_proof(case):
            self._accept(case, self._proofs.travels(case))

    def _tick(self, case: Case, horizon: float) -> None:
        claim = self._claimants.get(case)
        case.track.forget(min(horizon, claim.since) if claim else horizon)
        case.open_since = max(case.open_since, horizon)
        if not case.mark(self._ticked, self._now):
            return
        if case.track.count > 2:
            self._claim_glimpse(case)
        if self._goes_on(case):
            self._count(case, case.counted)
        for proof in (self._proofs.creeps, self._proofs.roams, self._proofs.swells):
            if self._needs_proof(case):
                self._accept(case, proof(case))

    def _needs_proof(self, case: Case) -> bool:
        claim = self._claimants.get(case)
        return self._now - case.proved > self._pause / 2 and (not claim or claim.is_glimpse)

    def _goes_on(self, case: Case) -> bool:
        """What moved a moment ago may turn, stir where it stands, or pass before something else."""
        if len(case.marks) < 2 or self._now - case.proved > PATIENCE:
            return False
        before, mark = case.marks[-2], case.marks[-1]
        if before.clock - case.counted > self._pause or self._specks.may_include(case.track):
            return False
        has_moved = paths.differ(before.edges, mark.edges, self._proofs.jitter)
        if self._now - case.proved <= self._pause:
            return has_moved
        look = self._proofs.between(before, mark)
        if has_moved:
            return not look.is_unchanged()
        return not self._specks.abound(self._now) and look.has_changed(plainly=True)

    def _hand_over(self, tracks: Sequence[Track], before: float) -> None:
        """An object that merges with a larger, slower mark goes on moving within that one's box."""
        gone = [
            case
            for track, case in self._cases.items()
            if track.seen == before and self._now - case.counted <= self._pause
        ]
        for host in filter(Track.has_swollen, tracks) if gone else ():
            for case in gone:
                if host.box.area > case.track.box.area and host.box.overlaps(case.track.box):
                    heir = self._cases[host]
                    heir.counted = max(heir.counted, case.counted)
                    heir.proved = max(heir.proved, case.proved)

    def _accept(self, case: Case, since: float | None) -> None:
        if since is None:
            return
        track, path = case.track, case.track.since(min(since, case.track.seen))
        # An object counts from its first sighting, not from when it had proved itself.
        if since - track.born <= self._pause or case in self._claimants:
            since = track.born
        since = max(since, case.open_since)
        self._claimants.pop(case, None)
        is_moving = self._now - case.proved <= 2 * self._pause
        may_be_speck = not is_moving or self._specks.may_include(track)
        if may_be_speck and self._specks.note(track, path, self._proofs.frame):
            due = self._now + Specks.WAIT
            self._claimants[case] = Claim(since, due, self._proofs.frame, track.shown, True, False)
        else:
            self._prove(case, since)

    def _prove(self, case: Case, since: float, claim: Claim | None = None) -> None:
        track = case.track
        reach = 3 * max(track.box.width, track.box.height)
        case.has_travelled |= abs(track.box.centre - track.origin.box.centre) > reach
        case.proved = track.seen
        self._count(case, since, claim=claim)

    def _claim_glimpse(self, case: Case) -> None:
        track, frame, case.first_frame = case.track, case.first_frame, None
        if not frame or case.has_counted or case in self._claimants:
            return
        if self._proofs.is_glimpsed(case, frame):
            box = track.origin.shown
            is_speck = self._specks.note(track, [track.origin], frame)
            due = track.born + PATIENCE
            self._claimants[case] = Claim(track.born, due, frame, box, is_speck, True)

    def _decide_claims(self, now: float) -> None:
        for case, claim in list(self._claimants.items()):
            track, is_due = case.track, now >= claim.due
            if claim.is_speck and self._specks.explain(track, is_due):
                case.doubt = Doubt.SPECKS
            elif not is_due:
                continue
            elif not claim.is_glimpse:
                self._prove(case, claim.since, claim)
            elif self._recurs(track):
                case.doubt = Doubt.IN_PLACE
            else:
                until = paths.arrival(track.trail, self._proofs.jitter)
                self._count(case, claim.since, until, claim)
            del self._claimants[case]
            if track not in self._cases:
                self._file(case)

    def _recurs(self, track: Track) -> bool:
        """Whether other tracks came and went in the very same place, as a blinking lamp's do."""
        edges, jitter = track.origin.box.edges, self._proofs.jitter
        others = (place for number, place in self._places if number != track.number)
        return sum(not paths.differ(place, edges, jitter) for place in others) >= 2

    def _count(
        self, case: Case, since: float, until: float = math.inf, claim: Claim | None = None
    ) -> None:
        track = case.track
        since = max(since, math.nextafter(case.counted, math.inf))
        if not claim:  # A claim has kept its time open.
            since = max(since, case.open_since)
        if sightings := [each for each in track.since(since) if each.at.clock <= until]:
            shown = self._proofs.frame if track.seen == self._now else None
            view = (claim.frame, claim.box) if claim else (shown, track.shown)
            self._movements.append(Movement(sightings, *view))
            case.counted = sightings[-1].at.clock
            case.open_since = max(case.open_since, math.nextafter(case.counted, math.inf))

    def _close(self, case: Case) -> None:
        track = case.track
        self._claim_glimpse(case)
        del self._cases[track]
        if not case.has_counted:
            self._places.append((track.number, track.origin.box.edges))
        if case in self._claimants:
            return
        if track.seen - case.counted <= self._pause:
            self._count(case, case.counted)
        elif case.has_counted and self._proofs.has_vanished(track):
            self._count(case, track.seen)
        self._file(case)

    def _file(self, case: Case) -> None:
        if not case.has_counted:
            usual = Doubt.IN_PLACE if case.track.count > 2 else Doubt.FLICKER
            self._set_aside[(case.doubt or usual).value] += 1
