import itertools

import numpy as np
import pytest

from jaxbg.io.events.motion import linking


def rows(*centres, side=20):
    return np.array([(x, y, side, side) for x, y in centres], float)


def test_the_nearest_pair_gives_way_so_that_both_objects_keep_their_tracks():
    expected, boxes = rows((0, 0), (20, 0)), rows((12, 0), (33, 0))
    assert linking.link(expected, boxes, np.zeros(2, bool)) == {0: 0, 1: 1}


def test_only_an_object_of_unknown_speed_leaps_and_only_to_its_like():
    far = np.r_[rows((300, 0), side=100), rows((500, 0))]
    assert linking.link(rows((0, 0)), far, np.ones(1, bool)) == {1: 0}
    assert linking.link(rows((0, 0)), far, np.zeros(1, bool)) == {}


@pytest.mark.parametrize("seed", range(20))
def test_the_assignment_costs_least(seed):
    cost = np.random.default_rng(seed).uniform(0, 1.4, (4, 4))
    owners = linking._assign(np.tile(np.arange(4), (4, 1)), cost)
    total = sum(cost[owner, box] for box, owner in owners.items()) + 4 - len(owners)
    orders = itertools.permutations(range(4))
    assert total == pytest.approx(min(cost.clip(0, 1)[range(4), order].sum() for order in orders))
    assert len(set(owners.values())) == len(owners)


def test_a_crowd_keeps_its_identities():
    random = np.random.default_rng(0)
    places = 50.0 * np.array([*np.ndindex(20, 15)])
    order = random.permutation(len(places))
    boxes = rows(*(places + random.normal(0, 3, places.shape))[order])
    assert linking.link(rows(*places), boxes, np.ones(300, bool)) == dict(enumerate(order))
