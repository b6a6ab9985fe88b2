import functools

import numpy as np
import pytest
from scipy import ndimage

from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation import scenes

SCENES = [
    scenes.ocean,
    scenes.traffic,
    scenes.junction,
    scenes.light_change,
    scenes.camouflage,
    functools.partial(scenes.patrol, speed=0.2),
]


def shift_between(first, second, where):
    """The (x, y) translation of a smooth texture, by least squares on its gradients."""
    first, second = first.mean(axis=-1), second.mean(axis=-1)
    taps = np.array([1, -8, 0, 8, -1]) / 12
    down, right = (ndimage.correlate1d((first + second) / 2, taps, axis) for axis in (0, 1))
    gradients = np.stack([right[where], down[where]], axis=1)
    return np.linalg.lstsq(gradients, (first - second)[where])[0]


@pytest.mark.parametrize("make", SCENES)
@pytest.mark.slow_but_for("light_change")
def test_truth_marks_what_the_objects_change(make):
    options = {"length": 100, "clean": 20, "size": (61, 83)}
    scene, empty = make(**options), make(objects=False, **options)
    for index in (0, 19):
        np.testing.assert_array_equal(scene[index][0], empty[index][0])
        assert not scene[index][1].any()

    (frame, truth), (background, nothing) = scene[85], empty[85]
    assert (frame.dtype, frame.shape) == (np.uint8, (61, 83, 3))
    assert (truth.dtype, truth.shape) == (bool, (61, 83))
    assert not nothing.any()
    changed = (frame != background).any(axis=-1)
    assert truth.sum() > 20
    assert changed[truth].mean() > 0.9
    edges_and_shadows = ndimage.binary_dilation(truth, iterations=8)
    assert changed[~edges_and_shadows].mean() < 0.005
    assert all(0 <= x < 83 and 0 <= y < 61 for x, y in scene.places.values())


def test_a_frame_depends_only_on_its_seed_and_index():
    scene = scenes.camouflage(3)
    frames = list(scene.frames())
    assert len(frames) == len(scene) == len(list(scene.truths())) == 3
    np.testing.assert_array_equal(scenes.camouflage(10**9)[2][0], frames[2])
    np.testing.assert_array_equal(scene[-1][0], frames[2])
    assert (scenes.camouflage(3, seed=1)[2][0] != frames[2]).mean() > 0.9
    with pytest.raises(IndexError):
        scene[3]


def test_camouflage_has_the_stated_texture_noise_and_object():
    scene, noiseless = scenes.camouflage(), scenes.camouflage(noise=0)
    assert len(scene) == 420
    frames = np.stack([noiseless[index][0][..., 1] for index in (0, 200)]).astype(float)
    assert frames.std() == pytest.approx(22, rel=0.1)
    four_apart = np.corrcoef(frames[..., 4:].ravel(), frames[..., :-4].ravel())[0, 1]
    assert four_apart == pytest.approx(np.exp(-(4**2) / (4 * 2**2)), abs=0.06)
    assert np.std(scene[0][0].astype(float) - noiseless[0][0]) == pytest.approx(2, rel=0.05)
    assert not scene[300][1].any()
    truth = scene[360][1]
    assert (truth.any(axis=0).sum(), truth.any(axis=1).sum()) == (44, 30)


@pytest.mark.parametrize("direction", [0, 130])
def test_camouflage_moves_as_asked(direction):
    scene = scenes.camouflage(direction=direction, clean=100)
    along = np.array([np.cos(np.radians(direction)), np.sin(np.radians(direction))])
    everywhere = np.ones((120, 160), bool)
    for index, speed in [(0, 1.0), (47, 0.6)]:
        drift = shift_between(scene[index][0], scene[index + 1][0], everywhere)
        np.testing.assert_allclose(drift, speed * along, atol=0.08)
    (first, truth), (second, _) = scene[160], scene[161]
    crossing = shift_between(first, second, ndimage.binary_erosion(truth, iterations=4))
    np.testing.assert_allclose(crossing, 1.25 * np.array([-along[1], along[0]]), atol=0.15)


def test_the_light_changes_everywhere_and_then_locally():
    scene = scenes.light_change(30, dim_at=10, lamp_at=20, ramp=1, objects=False, noise=0)

    def gain(place, index):
        x, y = scene.places[place]
        return scene[index][0][y, x].mean() / scene[index - 1][0][y, x].mean()

    assert gain("calm", 10) == pytest.approx(0.6, abs=0.02)
    assert gain("lamp", 10) == pytest.approx(0.6, abs=0.02)
    assert gain("calm", 20) == pytest.approx(1, abs=0.02)
    assert gain("lamp", 20) > 1.3


@pytest.mark.parametrize("options", [{"speed": 0}, {"length": -1}, {"size": (0, 10)}])
def test_impossible_scenes_are_refused(options):
    with pytest.raises(JaxbgError):
        scenes.camouflage(**options)
