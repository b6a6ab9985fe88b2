"""A centred filter lags by half its length, and `stream` hides that."""

import chex
import numpy as np
import pytest

import jaxbg

pytestmark = pytest.mark.usefixtures("quick_compilation")

FLASHES = [0, 14, 22]


def flashing(length=23):
    frames = np.full((length, 8, 8), 100, np.uint8)
    frames[[index for index in FLASHES if index < length]] = 200
    return frames


class Brightness(jaxbg.models.Model):
    """Scores a frame by its own level, to show which frame a result describes."""

    def init(self, measurement):
        return measurement.level

    def score(self, state, measurement):
        return measurement.level

    def update(self, state, measurement, learn, tick):
        return state + learn * measurement.level


@pytest.fixture(params=["3-tap", "7-tap"])
def detector(request):
    changes = {"features.filters": request.param, "model": Brightness()}
    return jaxbg.replace(jaxbg.presets.gaussian(), changes)


def levels(results):
    return [(int(found.index), round(float(found.score.mean()))) for found in results]


def expected(frames, start=0):
    return list(enumerate(frames[:, 0, 0].tolist(), start))


@pytest.mark.parametrize("chunk", [1, 2, 32])
def test_each_result_describes_its_own_frame(detector, chunk):
    for length in (0, 1, 2, 4, 23):
        frames = flashing(length)
        assert levels(jaxbg.stream(detector, frames, chunk=chunk)) == expected(frames)


def test_step_reports_the_lag_in_its_index(detector):
    frames = flashing()
    found = jaxbg.scan(detector, jaxbg.init(detector, frames[0]), frames)[1]
    assert found.score[found.index == 14].min() == pytest.approx(200)
    assert found.index[-1] == len(frames) - 1 - detector.delay


@pytest.mark.parametrize("cut", [1, 14, 15])
def test_a_stream_goes_on_from_its_state_as_if_unbroken(detector, cut):
    frames = flashing()
    whole, first = (jaxbg.stream(detector, part, chunk=2) for part in (frames, frames[:cut]))
    assert levels(first) == expected(frames[:cut])
    second = jaxbg.stream(detector, frames[cut:], first.state, chunk=2)
    assert levels(second) == levels(whole)[cut:]
    chex.assert_trees_all_equal(second.state, whole.state)


def test_a_source_that_breaks_still_gets_every_result(detector):
    def breaking():
        yield from flashing(15)
        raise OSError("the camera went away")

    results = []
    with pytest.raises(OSError, match="went away"):
        results.extend(jaxbg.stream(detector, breaking(), chunk=2))
    assert levels(results) == expected(flashing(15))
