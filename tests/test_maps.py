import numpy as np
import pytest

import jaxbg
from jaxbg import maps, presets

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
SCENE = RANDOM.uniform(40, 200, (16, 20, 3))
ROUGHNESS = np.where(np.arange(20) < 10, 1, 8)[:, None]
STILL = np.round(SCENE + ROUGHNESS * RANDOM.normal(size=(60, *SCENE.shape))).astype(np.uint8)

IN_COLOUR = ["known_intensity", "constant_intensity", "stauffer_grimson", "elgammal", "subspace"]
IN_GREY = ["gaussian", "multiple_gaussians", "linear_prediction"]


def drifting(flow, length=40):
    t, y, x = np.mgrid[:length, :32, :32]
    x, y = x - flow[0] * t, y - flow[1] * t
    return np.float32(0.5 + 0.2 * np.sin(0.4 * x + 0.1 * y) + 0.2 * np.sin(0.45 * y - 0.1 * x))


@pytest.mark.parametrize("name", IN_COLOUR + IN_GREY)
def test_the_background_is_the_scene(name):
    detector = presets.named(name)
    state = jaxbg.scan(detector, jaxbg.init(detector, STILL[0]), STILL)[0]
    picture = 255 * jaxbg.background(detector, state)
    scene = SCENE if name in IN_COLOUR else SCENE.mean(-1)
    assert picture.shape == scene.shape
    assert np.abs(picture - scene)[:, :10].mean() < 1


def test_a_model_says_what_it_does_not_learn():
    for name, make, missing in [
        ("constant_flow", maps.background, "background"),
        ("multiple_flows", maps.background, "background"),
        ("gaussian", maps.flow, "flow"),
        ("constant_intensity", maps.residual, "residual"),
    ]:
        detector = presets.named(name)
        with pytest.raises(jaxbg.JaxbgError, match=f"no {missing}"):
            make(detector, jaxbg.init(detector, STILL[0]))


@pytest.mark.parametrize(("name", "resolution"), [("constant_flow", 16), ("multiple_flows", None)])
@pytest.mark.slow
def test_the_flow_field_is_in_the_frames_own_pixels(name, resolution):
    detector = presets.named(name).replace(resolution=resolution)
    field = maps.flow(detector, jaxbg.fit(detector, drifting((0.8, -0.4))))
    assert field.shape == (32, 32, 2)
    np.testing.assert_allclose(field[10:-10, 10:-10].mean((0, 1)), (0.8, -0.4), atol=0.06)


def test_residual_and_mean_deviation_are_the_squared_error_about_the_mean():
    squared = STILL.var(0).sum(-1)
    detector = presets.intensity_variance()
    residual = maps.residual(detector, jaxbg.fit(detector, STILL))
    np.testing.assert_allclose(residual, squared * 60 / 59, rtol=1e-3)
    detector = presets.constant_intensity()
    deviation = maps.mean_deviation(detector, jaxbg.fit(detector, STILL), STILL)
    np.testing.assert_allclose(deviation, squared, rtol=1e-3)


def test_the_threshold_map_is_a_picture_even_if_the_level_is_one_number():
    detector = presets.gaussian()
    level = maps.threshold(detector, jaxbg.init(detector, STILL[0]))
    np.testing.assert_array_equal(level, np.full((16, 20), detector.threshold.level))
