import jax
import numpy as np
import pytest

from jaxbg.models import Subspace

pytestmark = pytest.mark.usefixtures("quick_compilation")

MODEL = Subspace(block=4, components=2, noise=1, limit=2.5, rate=0)


def wave(count, seed=0):
    """One colour block of a travelling wave, which two components describe, and its pairs."""
    t, channel, y, x = np.mgrid[:count, :3, :4, :4]
    video = 120 + 10 * (channel + 1) * np.sin(0.5 * x + 0.3 * y - 0.9 * t)
    video = np.float32(video + np.random.default_rng(seed).normal(0, 1, video.shape))
    return video[:-1], video[1:]


def scores(state, pairs):
    return jax.jit(jax.vmap(MODEL.score, (None, 0)))(state, pairs)


@jax.jit
def online(pairs):
    def step(state, pair):
        return MODEL.update(state, pair, True, 0), None

    return jax.lax.scan(step, MODEL.init((pairs[0][0], pairs[1][0])), pairs)[0]


def test_the_batch_estimate_is_pca_and_least_squares():
    pairs, queries = wave(200), wave(12, seed=1)
    queries[0][6:] += 60
    mean = pairs[1].reshape(-1, 48).mean(0, dtype=float)
    previous, current = (each.reshape(-1, 48) - mean for each in pairs)
    _, singular, basis = np.linalg.svd(current)
    basis, bound = basis[:2].T, 2.5 * singular[:2] / np.sqrt(len(current))
    before = np.clip(previous @ basis, -bound, bound)
    centre, size = before.mean(0), len(before)
    gram = (before - centre).T @ (before - centre) / size + np.eye(2)
    transition = np.linalg.solve(gram, (before - centre).T @ current @ basis / size)

    def errors(previous, current):
        before = np.clip(previous @ basis, -bound, bound)
        return (current - (before - centre) @ transition @ basis.T) ** 2

    usual = errors(previous, current).mean(0) + 1
    expected = errors(*(each.reshape(-1, 48) - mean for each in queries)) / usual
    found = scores(jax.jit(MODEL.fit)(pairs), queries)
    np.testing.assert_allclose(found, expected.reshape(-1, 3, 4, 4).mean(1), rtol=0.01, atol=0.01)


def test_incremental_pca_finds_the_batch_subspace_and_predicts_the_wave():
    pairs = wave(1500)
    streamed, fitted = online(pairs), jax.jit(MODEL.fit)(pairs)
    np.testing.assert_allclose(streamed.mean, fitted.mean, rtol=1e-4)
    first, second = (
        np.linalg.qr(np.array(state.axes)[..., 0, 0].T)[0] for state in (streamed, fitted)
    )
    assert np.linalg.svd(first.T @ second)[1].min() > 0.999
    forwards = wave(30, seed=1)
    assert scores(streamed, forwards).mean() < 1
    # The same pictures in the wrong order lie in the subspace, but are not predicted.
    assert scores(streamed, forwards[::-1]).mean() > 20


def test_a_block_learns_only_if_all_of_its_pixels_may():
    first, second = np.random.default_rng(0).uniform(0, 255, (2, 1, 4, 7)).astype(np.float32)
    learn = np.ones((4, 7), bool)
    learn[2, 5] = False
    state = MODEL.update(MODEL.init((first, first)), (first, second), learn, 0)
    (picture,) = MODEL.background(state, (first, second))
    np.testing.assert_allclose(picture, np.c_[second[0, :, :4], first[0, :, 4:]], rtol=1e-5)
