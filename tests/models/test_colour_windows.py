import chex
import jax
import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from jaxbg.models import Elgammal, VariableBandwidth
from jaxbg.models.bandwidths import SATURATES_AT
from tests.models.one_pixel import batch, online, scores

pytestmark = pytest.mark.usefixtures("quick_compilation")


def colours(count, channels=3, seed=0):
    return np.random.default_rng(seed).normal(120, (4, 8, 12), (count, 3)).round()[:, :channels]


def negative_log_density(queries, samples, deviations, saturation=np.inf):
    logs = norm.logpdf(queries[:, None], samples, deviations).sum(-1)
    logs = np.maximum(logs, norm.logpdf(samples, samples, deviations).sum(-1) - saturation)
    return np.log(len(samples)) - logsumexp(logs, 1)


@pytest.mark.parametrize(("channels", "count"), [(1, 20), (3, 20), (3, 7)])
def test_elgammal_follows_the_equations(channels, count):
    data, queries = colours(count, channels), colours(30, channels, seed=1)
    sigma = np.median(np.abs(np.diff(data, axis=0)), 0) / (0.68 * np.sqrt(2))
    model = Elgammal(samples=20, noise=1)
    expected = negative_log_density(queries, data, np.hypot(sigma, 1))
    np.testing.assert_allclose(scores(model, batch(model, data), queries), expected, rtol=1e-4)


def test_the_running_median_ignores_jumps_between_modes():
    data = colours(2000)
    data += 80 * (np.arange(len(data)) // 25 % 2)[:, None]
    exact = np.median(np.abs(np.diff(data, axis=0)), 0)
    np.testing.assert_allclose(online(Elgammal(rate=0.005), data).extra.median, exact, rtol=0.12)


def test_a_pixel_gets_its_best_score_among_nearby_models():
    random = np.random.default_rng(0)
    video, frame = random.uniform(0, 60, (6, 5, 7)).round(), random.uniform(0, 60, (5, 7))
    model = Elgammal(samples=6, reach=1, displacement=0.25)
    state = model.over_image(model.fit)((np.float32(video),))
    sigma = np.median(np.abs(np.diff(video, axis=0)), 0) / (0.68 * np.sqrt(2))
    expected = np.full(frame.shape, np.inf)
    for here in np.ndindex(frame.shape):
        for y, x in np.ndindex(frame.shape):
            if (distance := np.hypot(y - here[0], x - here[1])) <= 1:
                deviation = np.hypot(sigma[y, x], float(model.noise))
                density = norm.pdf(frame[here], video[:, y, x], deviation).mean()
                expected[here] = min(expected[here], 0.25 * distance - np.log(density))
    found = jax.jit(lambda: model.score_image(state, (np.float32(frame),)))()
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("rule", ["kth_nearest", "breiman", "abramson"])
@pytest.mark.parametrize("count", [2, 11, 14])
def test_variable_bandwidths_follow_their_rules(rule, count):
    data, queries = colours(count), colours(30, seed=1)
    data[-1] = data[count // 3] if count > 2 else data[-1]
    between = np.linalg.norm(data[:, None] - data, axis=-1)
    pilot = norm.pdf(between, scale=6).mean(1)
    widths = {
        "kth_nearest": np.sort(np.linalg.norm(queries[:, None] - data, axis=-1))[:, :3][:, -1:],
        "breiman": np.sort(between)[:, :4][:, -1],
        "abramson": 6 * np.sqrt(np.exp(np.log(pilot).mean()) / pilot),
    }[rule]
    model = VariableBandwidth(samples=14, rule=rule, neighbours=3, scale=0.7, pilot=6, noise=1)
    expected = negative_log_density(
        queries, data, np.hypot(0.7 * widths, 1)[..., None], SATURATES_AT
    )
    np.testing.assert_allclose(scores(model, online(model, data), queries), expected, rtol=1e-4)


def test_over_image_takes_keywords_and_refuses_unknown_ones():
    model, planes = Elgammal(samples=2), (np.ones((2, 3), np.float32),)
    init = model.over_image(model.init)
    chex.assert_trees_all_equal(init(measurement=planes), init(planes))
    with pytest.raises(TypeError, match="colour"):
        init(planes, colour=True)
