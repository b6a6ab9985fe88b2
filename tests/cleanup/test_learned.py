"""The learned clean-up: its network against NumPy, and what holds whatever its weights."""

from importlib import resources

import chex
import jax
import numpy as np
import pytest
from scipy import ndimage

import jaxbg
from jaxbg.cleanup import Evidence, Learned, clues, unet
from tests.small import jit, video

pytestmark = pytest.mark.usefixtures("quick_compilation")


def reference(network, planes):
    """The U-Net in float64, a level at a time, for sides that are multiples of 8."""

    def dense(name, x):
        return x @ network[name] + network[f"{name}_bias"]

    def block(name, x):
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(x, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1)
        )
        return x + np.maximum(dense(name, np.moveaxis(windows, 2, 4).reshape(*x.shape[:2], -1)), 0)

    def down(x):
        return np.dstack([x[i::2, j::2] for i in (0, 1) for j in (0, 1)])

    def up(x):
        fine = np.zeros((2 * x.shape[0], 2 * x.shape[1], x.shape[2] // 4))
        for k, part in enumerate(np.split(x, 4, 2)):
            fine[k // 2 :: 2, k % 2 :: 2] = part
        return fine

    def below(level, x):
        x = block(f"before{level}", dense(f"down{level}", down(x)))
        x = x + below(level + 1, x) if level < 3 else x
        return up(dense(f"up{level}", block(f"after{level}", x)))

    stem = np.maximum(dense("stem", planes), 0)
    return up(dense("head", np.maximum(stem[..., :16] + below(1, stem), 0)))[..., 0]


def test_the_network_matches_numpy():
    network, planes = Learned().network, np.random.default_rng(0).uniform(-1, 1, (16, 24, 32))
    found = jit(unet.log_odds)(network, np.float32(planes)[None])[0]
    expected = reference(jax.tree.map(np.float64, network), planes)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())


def test_the_shipped_weights_are_small_and_fit_the_network():
    assert len((resources.files("jaxbg.cleanup") / "weights.npz").read_bytes()) < 500_000
    untrained = unet.untrained(clues.COUNT, np.random.default_rng(0))
    chex.assert_trees_all_equal_shapes_and_dtypes(Learned().network, untrained)


def eager():
    """A network that would mark every pixel."""
    network = jax.tree.map(np.zeros_like, Learned().network) | {"head_bias": np.full(4, 1e3)}
    return jaxbg.replace(jaxbg.presets.accurate(), {"cleanup.network": network})


def test_no_weights_can_mark_a_place_where_nothing_changed():
    frames = np.repeat(video(1, (64, 96)), 30, 0)
    frames[20:, 10:20, 10:20] = 250
    masks = np.stack([found.mask for found in jaxbg.stream(eager(), frames)])
    assert not masks[:20].any()
    assert masks[20:, 10:20, 10:20].all()
    assert not masks[:, 32:].any() and not masks[:, :, 32:].any()


@pytest.mark.parametrize("seed", range(3))
def test_marks_are_limited_to_changed_cells_and_the_holes_between_them(seed):
    random = np.random.default_rng(seed)
    score = np.float32(30 * (random.random((90, 122)) < 0.002))
    cleanup = Learned(reach=2)
    allowed = jit(Learned.limit)(cleanup, Evidence(score - 3, np.float32(3), None)) > 0
    blurred = ndimage.correlate(score, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")
    cells = np.pad(blurred > 0.7 * 3, ((0, 2), (0, 2))).reshape(23, 4, 31, 4).any((1, 3))
    closed = ndimage.grey_closing(cells, 5, mode="nearest")
    np.testing.assert_array_equal(allowed, np.kron(closed, np.ones((4, 4), bool))[:90, :122])


def test_the_background_follows_exposure_behind_an_object_and_learns_only_what_is_admitted():
    empty = np.float32(np.moveaxis(video(1, (32, 40))[0], -1, 0))
    learnt, admitted = jit(clues.learnt), np.ones((32, 40), bool)
    scenery = learnt(clues.start((32, 40))[0], empty, admitted)
    np.testing.assert_allclose(np.exp(scenery.level) - 12, empty.mean(0), atol=0.01)

    later, admitted = 1.1 * empty, admitted.copy()
    later[:, 8:16, 8:16], admitted[8:16, 8:16] = 250, False
    scenery = learnt(scenery, later, admitted)
    np.testing.assert_allclose(np.exp(scenery.level) - 12, 1.1 * empty.mean(0), rtol=0.01)
    frozen = learnt(scenery, empty, np.zeros_like(admitted))
    chex.assert_trees_all_equal(frozen, scenery)


def test_a_level_of_zero_gives_finite_clues_and_counts_any_score_as_change():
    score, cleanup = np.zeros((16, 16), np.float32), Learned()
    score[:4] = 5
    given = Evidence(score, np.float32(0), np.full((3, 16, 16), 100, np.float32))
    change = jit(Learned.change)(cleanup, given)
    assert (change[:4] > 0).all() and (change[6:] < 0).all()
    planes = jit(lambda: cleanup.clues(cleanup.init(score.shape), given)[1])()
    assert np.isfinite(planes).all()
