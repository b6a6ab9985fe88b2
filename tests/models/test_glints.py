import jax
import numpy as np
import pytest
from scipy import stats

import jaxbg
from jaxbg.features.blocks import Chroma, Intensity, Motion
from jaxbg.models import GlintDensity, KernelDensity
from tests.models.test_kernel import NOISE, normal_of

pytestmark = pytest.mark.usefixtures("quick_compilation")

WATER, FOAM, YELLOW = (50, 100, 130), (235, 240, 245), (255, 240, 90)
MODEL = GlintDensity(samples=4, exact=True, rate=0)


def measured(colour, flow=(1, 0)):
    blocks = {
        "chroma": Chroma(*colour, NOISE),
        "flow": Motion(*flow, 0.4, 0.5, 0.3),
        "intensity": Intensity(np.mean(colour, 0), 0, NOISE**2 / 3, 0),
    }
    return jax.tree.map(np.float32, blocks)


@jax.jit
def learnt(samples, learn):
    def update(state, each):
        return MODEL.update(state, *each), None

    start = MODEL.init(jax.tree.map(lambda leaf: leaf[0], samples))
    return jax.lax.scan(update, start, (samples, learn, np.arange(len(learn), dtype=np.int32)))[0]


def sea(learn_foam=True):
    """The state of a pixel whose window has lost its three whitecaps, and those whitecaps."""
    random, is_foam = np.random.default_rng(0), np.isin(np.arange(200), [60, 110, 160])
    colours = np.where(is_foam[:, None], random.normal(FOAM, 5, (200, 3)), WATER)
    samples = list(map(measured, colours, random.normal((1, 0), 0.2, (200, 2)), strict=True))
    state = learnt(jax.tree.map(lambda *each: np.stack(each), *samples), learn_foam | ~is_foam)
    return state, [samples[i] for i in np.flatnonzero(is_foam)]


def score(model, state, query):
    return float(jax.jit(GlintDensity.score)(model, state, query))


def of_window(model, state, query):
    return float(jax.jit(KernelDensity.score)(model, state, query))


def test_a_glint_is_scored_by_a_kernel_that_is_fitted_to_the_glints():
    (state, foam), query = sea(), measured(FOAM)
    means, covariances, _ = map(np.array, zip(*map(normal_of, foam), strict=True))
    point, own, _ = normal_of(query)
    block = np.array([0, 0, 1, 1, 2])
    scatter = np.cov(means.T, bias=True) * (block[:, None] == block)
    kernel = stats.multivariate_normal(means.mean(0), scatter + covariances.mean(0) + own)
    expected = -np.log(MODEL.glints * 3 / 200) - kernel.logpdf(point)
    assert score(MODEL, state, query) == pytest.approx(expected, abs=0.05)
    assert of_window(MODEL, state, query) > expected + 20


@pytest.mark.parametrize(
    ("query", "learn_foam"),
    [
        pytest.param(measured(WATER), True, id="water"),
        pytest.param(measured(YELLOW), True, id="another colour"),
        pytest.param(measured(FOAM, flow=(-3, 0)), True, id="against the waves"),
        pytest.param(measured(FOAM), False, id="held out"),
    ],
)
def test_other_scores_are_the_windows(query, learn_foam):
    state = sea(learn_foam)[0]
    assert score(MODEL, state, query) == pytest.approx(of_window(MODEL, state, query), abs=1e-3)


def test_only_nearby_pixels_share_their_glints():
    foamy, calm, query = sea()[0], sea(False)[0], measured(FOAM)
    left = np.tile(np.arange(24) < 4, (12, 1))
    states = jax.tree.map(
        lambda a, b: np.where(left, a[..., None, None], b[..., None, None]), foamy, calm
    )
    queries = jax.tree.map(lambda leaf: np.full(left.shape, leaf), query)
    scores = jax.jit(GlintDensity.score_image)(MODEL, states, queries)
    assert scores[6, 4] < score(MODEL, foamy, query) + 4
    alone = score(MODEL, jaxbg.at_pixel(states, 6, 20), query)
    assert float(scores[6, 20]) == pytest.approx(alone, abs=1e-3)
