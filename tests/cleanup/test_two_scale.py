import jax
import numpy as np
import pytest

import jaxbg
from jaxbg._base import filters

CLEANUP, SHAPE = jaxbg.presets.default().cleanup, (240, 320)
apply = jax.jit(type(CLEANUP).apply)


def after(margins):
    state = CLEANUP.init(SHAPE)
    for margin in margins:
        state, final = apply(CLEANUP, state, margin)
    return np.asarray(final)


def calm(length=60):
    return np.full((length, *SHAPE), -2.5, np.float32)


def test_a_speck_counts_where_it_is_calm_and_only_a_large_object_where_specks_are_common():
    margins = calm()
    rain = np.random.default_rng(0).random((60, 80, 50)) < 0.02
    margins[:, :, 170:][np.kron(rain, np.ones((1, 3, 3), bool))] = 8
    margins[-1, 50:53, 60:63] = margins[-1, 50:53, 240:243] = margins[-1, 150:180, 230:260] = 8
    final = after(margins)
    assert final[51, 61] > 0 > final[51, 241]
    assert (final[155:175, 235:255] > 0).all()


def test_traffic_does_not_hide_the_next_small_object():
    margins = calm(150)
    for t, margin in enumerate(margins):
        margin[100:104][:, (np.arange(320) - 2 * t) % 30 < 4] = 8
    assert (after(margins)[101:103, 20:][margins[-1, 101:103, 20:] > 0] > 0).all()


def test_evidence_that_has_been_moving_counts_for_more():
    sudden, moving = calm(), calm()
    sudden[-1, 100:104, 118:122] = 3
    for t, margin in enumerate(moving):
        margin[100:104, 2 * t : 2 * t + 4] = 3
    assert after(moving)[101, 119] > after(sudden)[101, 119] + 0.03


@pytest.mark.parametrize("factor", [2, 3])
def test_an_enlarged_margin_takes_the_pictures_edge(factor):
    y, x = np.mgrid[:59, :61]
    disc = np.hypot(x - 29.3, y - 30.1) < 17
    guide = np.float32(60 + 90 * disc)
    small = filters.shrink(guide, factor)
    margin = filters.blur(np.float32(np.where(small > 61, 0.7, -0.6)), 1)
    assert ((filters.enlarge(margin, factor, disc.shape) > 0) != disc).sum() > 50
    assert ((CLEANUP.enlarged(margin, small, guide, factor) > 0) != disc).sum() < 5
