import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from jaxbg.models import ConstantFlow, LinearPrediction, Mixture
from jaxbg.models.moments import Running
from tests.models.one_pixel import batch, online, scores

pytestmark = pytest.mark.usefixtures("quick_compilation")


def jets(flow, count=400, seed=0, noise=0.3):
    """Measurements of a texture that moves at this flow. The gradient's mean is not zero."""
    random = np.random.default_rng(seed)
    gradient = random.normal((3, -2), 8, (count, 2))
    change = -gradient @ flow + random.normal(0, noise, count)
    return np.c_[np.full(count, 100), gradient, change]


def ridge(inputs, targets, penalty):
    gram = inputs.T @ inputs / len(inputs) + penalty * np.eye(inputs.shape[1])
    return np.linalg.solve(gram, inputs.T @ targets / len(inputs))


@pytest.mark.parametrize("learn", [online, batch])
def test_constant_flow_solves_the_normal_equations(learn):
    data, queries = jets((0.8, -0.5), noise=2), jets((-1, 1), 20, seed=1)
    data[:, 3] += 1.5
    model = ConstantFlow(rate=0, noise=0.5)
    state, flow = learn(model, data), ridge(data[:, 1:3], -data[:, 3], 0.25)
    np.testing.assert_allclose(model.flow(state), flow, rtol=1e-4)
    expected = (queries[:, 1:3] @ flow + queries[:, 3]) ** 2
    np.testing.assert_allclose(scores(model, state, queries), expected, rtol=1e-3, atol=1e-3)
    # The residual has both u and v in it.
    residual = np.mean((data[:, 1:3] @ flow + data[:, 3]) ** 2)
    assert model.residual(state) == pytest.approx(residual, rel=1e-3)


def test_flat_and_striped_textures_give_the_smallest_flow_that_fits():
    model, stripes = ConstantFlow(noise=0.3), jets((0.8, 0.0), noise=0)
    stripes[:, 2] = stripes[:, 1]
    np.testing.assert_allclose(model.flow(online(model, stripes)), (0.4, 0.4), atol=0.01)
    np.testing.assert_array_equal(model.flow(online(model, 0 * stripes)), (0, 0))


@pytest.mark.parametrize("learn", [online, batch])
def test_linear_prediction_is_accurate_on_a_bright_faint_signal(learn):
    time = np.arange(500)
    signal = 240 + 4 * np.sin(time / 2) + np.random.default_rng(0).normal(0, 0.3, len(time))
    rows = sliding_window_view(signal, 6)
    centred = rows - rows.mean(0)
    weights = ridge(centred[:, :-1], centred[:, -1], 0.01)
    model = LinearPrediction(rate=0, noise=0.1)
    state = learn(model, rows)
    np.testing.assert_allclose(model.coefficients(state), weights, atol=1e-3)
    expected = (centred[:, -1] - centred[:, :-1] @ weights) ** 2
    np.testing.assert_allclose(scores(model, state, rows), expected, atol=2e-3)


def test_coefficients_come_in_the_order_of_the_frames():
    signal = np.zeros(3000)
    for time, shock in enumerate(np.random.default_rng(0).normal(0, 5, len(signal))):
        signal[time] = 0.8 * signal[time - 1] + shock
    model = LinearPrediction(noise=0.1)
    state = batch(model, sliding_window_view(100 + signal, 3))
    np.testing.assert_allclose(model.coefficients(state), (0, 0.8), atol=0.05)


@pytest.mark.parametrize("learn", [online, batch])
def test_multiple_flows_accept_both_motions_and_no_third(learn):
    right, down = (1.0, 0.0), (0.0, 1.0)
    turns = [jets(flow, 40, seed) for seed in range(20) for flow in (right, down)]
    single, mixture = ConstantFlow(rate=0), Mixture(ConstantFlow(rate=0), components=2)
    state = learn(mixture, np.concatenate(turns))
    usual = np.r_[jets(right, 100, 98), jets(down, 100, 99)]
    assert scores(mixture, state, usual).mean() < 0.3
    assert scores(mixture, state, jets((-1, -1))).mean() > 30
    assert scores(single, learn(single, np.concatenate(turns)), usual).mean() > 20
    flows = np.array([single.flow(Running(state.seen, each)) for each in state.components])
    expected = ((usual[:, 1:3] @ flows.T + usual[:, 3:]) ** 2).min(1)
    np.testing.assert_allclose(scores(mixture, state, usual), expected, atol=1e-3)
