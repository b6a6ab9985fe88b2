import jax
import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from jaxbg.models import Gaussian, Mixture, StaufferGrimson
from tests.models.one_pixel import batch, columns, dense, online, scores

pytestmark = pytest.mark.usefixtures("quick_compilation")

NOISE = 0.5
MODEL = Mixture(Gaussian(rate=0, noise=NOISE), scoring="likelihood")


def clusters(seed, count=4000, separation=20):
    """Three correlated clusters, which take turns in runs as a pixel's modes do."""
    random = np.random.default_rng(seed)
    means, shapes = random.normal(100, separation, (3, 4)), random.normal(0, 2.5, (3, 4, 4))
    labels = random.choice(3, count // 5, p=(0.55, 0.3, 0.15)).repeat(5)
    return means[labels] + np.einsum("nij,nj->ni", shapes[labels], random.normal(size=(count, 4)))


def parameters(state):
    weights = np.array(state.weights, float)
    means = np.array([each.mean for each in state.components], float)
    covariances = [dense(each.covariance) + NOISE**2 * np.eye(4) for each in state.components]
    return weights / weights.sum(), means, np.array(covariances)


def joint_densities(state, rows):
    each = zip(*parameters(state), strict=True)
    return np.array([weight * multivariate_normal(*shape).pdf(rows) for weight, *shape in each])


def test_both_scores_follow_their_equations():
    data = clusters(0)
    state, queries = online(MODEL, data), data[:50] + 1
    expected = -np.log(joint_densities(state, queries).sum(0))
    np.testing.assert_allclose(scores(MODEL, state, queries), expected, rtol=1e-4)
    _, means, covariances = parameters(state)
    offsets = queries[:, None] - means
    distances = np.einsum("nki,kij,nkj->nk", offsets, np.linalg.inv(covariances), offsets)
    nearest = scores(MODEL.replace(scoring="nearest"), state, queries)
    np.testing.assert_allclose(nearest, distances.min(1), rtol=1e-3)


def test_a_nearly_empty_component_accepts_nothing():
    data = np.random.default_rng(0).normal(100, 0.1, (300, 4))
    data[-1] = 200
    model = MODEL.replace(scoring="nearest", decay=1)
    state = online(model, data)
    assert scores(model, state, data[-1:]) > 1000
    assert scores(model.replace(least_weight=0), state, data[-1:]) < 1


def test_an_update_is_a_step_on_the_sufficient_statistics():
    def statistics(state):
        weights, means = np.array(state.weights, float), parameters(state)[1]
        seconds = [dense(each.covariance) for each in state.components]
        seconds += means[:, :, None] * means[:, None]
        return weights, weights[:, None] * means, weights[:, None, None] * seconds

    data = clusters(1, 100, separation=3)
    model, point = MODEL.replace(novelty=100), data.mean(0)
    state = batch(MODEL, data)
    shares, step = joint_densities(state, point), 101.0**-0.8
    shares /= shares.sum()
    fresh = shares, shares[:, None] * point, shares[:, None, None] * np.outer(point, point)
    updated = model.update(state, columns(point), True, 100)
    for new, old, target in zip(statistics(updated), statistics(state), fresh, strict=True):
        np.testing.assert_allclose(new, old + step * (target - old), rtol=1e-5)


def test_batch_em_agrees_with_scikit_learn_from_the_same_start():
    data = clusters(2, 1000, separation=4)
    weights, means, covariances = parameters(online(MODEL, data))
    reference = GaussianMixture(
        3,
        reg_covar=NOISE**2,
        max_iter=MODEL.iterations,
        tol=0,
        weights_init=weights,
        means_init=means,
        precisions_init=np.linalg.inv(covariances),
    )
    with pytest.warns(UserWarning, match="converge"):
        reference.fit(data)
    expected = reference.weights_, reference.means_, reference.covariances_
    for found, wanted in zip(parameters(batch(MODEL, data)), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=0.01)


@pytest.mark.slow
def test_streaming_em_is_as_good_as_batch_em_on_held_out_data():
    losses = []
    for seed in range(8):
        train, held_out = np.split(clusters(seed), 2)
        reference = GaussianMixture(3, reg_covar=NOISE**2, random_state=0).fit(train)
        ours = [scores(MODEL, learn(MODEL, train), held_out).mean() for learn in (online, batch)]
        losses.append([*ours, -reference.score(held_out)])
    streaming, ours, theirs = np.mean(losses, 0)
    assert streaming - min(ours, theirs) < 0.1
    assert abs(ours - theirs) < 0.05


def stauffer_grimson(rows, size=3, rate=0.02, share=0.713, spread=10, noise=2):
    """Each row's score before it is learnt, by sorting as the method is usually written."""
    weights, means, variances = np.zeros(size), np.tile(rows[0], (size, 1)), np.full(size, 100.0)
    for n, row in enumerate(rows, 1):
        squared = ((row - means) ** 2).mean(1)
        distances = squared / (variances + noise**2)
        ranks = weights / np.sqrt(variances + noise**2)
        order = np.argsort(-ranks, kind="stable")
        last = np.searchsorted(np.cumsum(weights[order]), share * weights.sum())
        yield distances[order[: last + 1]].min()
        gain = max(1 / n, rate)
        matches = [k for k in order if weights[k] and distances[k] < 2.5**2]
        weights *= 1 - gain
        if matches:
            k = matches[0]
            weights[k] += gain
            step = gain / weights[k]
            variances[k] = (1 - step) * (variances[k] + step * squared[k])
            means[k] += step * (row - means[k])
        else:
            k = ranks.argmin()
            weights[k], means[k], variances[k] = gain, row, spread**2


@pytest.mark.parametrize("channels", [1, 3])
def test_stauffer_grimson_matches_a_sorting_implementation(channels):
    rows = clusters(3, 400, separation=40)[:, :channels]
    rows[::37] = np.random.default_rng(0).uniform(0, 255, rows[::37].shape)
    model = StaufferGrimson(
        rate=0.02, background_weight=0.713, match=2.5, spread=10, noise=2, components=3
    )

    def step(state, row):
        return model.update(state, row, True, 0), model.score(state, row)

    found = jax.lax.scan(step, model.init(columns(rows[0])), columns(rows))[1]
    np.testing.assert_allclose(found, list(stauffer_grimson(rows)), rtol=1e-3, atol=1e-3)
