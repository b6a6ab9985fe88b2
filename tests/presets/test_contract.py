"""What every preset promises."""

import functools

import chex
import jax
import numpy as np
import pytest

import jaxbg
from jaxbg._driver.stages import observe
from jaxbg._driver.stepping import _init
from jaxbg.presets import PRESETS
from tests.small import jit

pytestmark = [pytest.mark.usefixtures("quick_compilation"), pytest.mark.filterwarnings("error")]

LENGTH, ARRIVAL = 24, 18
COLOUR, GREY = (19, 27, 3), (13, 11)


@pytest.fixture(scope="module", params=PRESETS)
def detector(request):
    yield PRESETS[request.param]()
    # Each preset compiles a dozen programs that no other needs.
    jax.clear_caches()


@pytest.fixture(autouse=True)
def strict_promotion():
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        yield


@functools.cache
def video(shape=COLOUR, seed=0):
    """A noisy texture, which a bright patterned square begins to cross at `ARRIVAL`."""
    random = np.random.default_rng(seed)
    frames = random.uniform(60, 90, shape) + random.normal(0, 2, (LENGTH, *shape))
    square = random.uniform(170, 255, (10, 10, *shape[2:]))
    for step, frame in enumerate(frames[ARRIVAL:]):
        frame[2:12, step : step + 10] = square[:, : shape[1] - step]
    return frames.astype(np.uint8)


def scan(detector, frames, state=None, learn=True):
    return jaxbg.scan(detector, state or jaxbg.init(detector, frames[0]), frames, learn)


def stack(results):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *results)


def assert_same(first, second):
    """Two programs may round differently, but by far too little to change a decision."""
    chex.assert_trees_all_equal((first.index, first.ready), (second.index, second.ready))
    for field in ("score", "margin"):
        np.testing.assert_allclose(getattr(first, field), getattr(second, field), 2e-3, 2e-3)
    assert (first.mask == second.mask)[np.abs(first.margin) > 2e-3].all()


def test_every_leaf_is_a_float32(detector):
    assert {leaf.dtype for leaf in jax.tree.leaves(detector)} == {np.dtype("float32")}


@pytest.mark.parametrize("shape", [COLOUR, GREY], ids=["colour", "grey"])
@pytest.mark.slow_but_for("colour", "default")
def test_results_are_well_formed(detector, shape):
    frames = video(shape)
    state, found = scan(detector, frames)
    chex.assert_shape([found.score, found.margin, found.mask], frames.shape[:3])
    chex.assert_type([found.score, found.margin, found.mask], ["float32", "float32", bool])
    chex.assert_tree_all_finite((state, found))
    chex.assert_trees_all_equal_shapes_and_dtypes(state, jaxbg.init(detector, frames[0]))
    np.testing.assert_array_equal(found.mask, found.margin > 0)
    np.testing.assert_array_equal(found.index, np.arange(LENGTH) - detector.delay)
    np.testing.assert_array_equal(found.ready, np.arange(LENGTH) >= detector.warmup)
    assert detector.warmup <= 10
    assert (found.margin[~found.ready] < 0).all()
    assert not found.mask[:ARRIVAL].any()
    assert found.mask[found.index == ARRIVAL, 4:10, 2:8].mean() > 0.9


@pytest.mark.parametrize("shape", [COLOUR, GREY], ids=["colour", "grey"])
@pytest.mark.slow_but_for("colour", "default")
def test_flat_video_is_finite_and_empty(detector, shape):
    for level in (0, 128, 255):
        state, found = scan(detector, np.full((LENGTH, *shape), level, np.uint8))
        chex.assert_tree_all_finite((state, found))
        assert not found.mask.any()


def test_a_cut_from_black_to_white_is_finite(detector):
    frames = np.zeros((LENGTH, *COLOUR), np.uint8)
    frames[LENGTH // 2 :] = 255
    chex.assert_tree_all_finite(scan(detector, frames))


@pytest.mark.slow_but_for("default", "gaussian")
def test_step_scan_and_stream_agree(detector):
    frames = video()
    final, scanned = scan(detector, frames)
    state, stepped = jaxbg.init(detector, frames[0]), []
    for frame in frames:
        state, found = jaxbg.step(detector, state, frame)
        stepped.append(found)
    assert_same(stack(stepped), scanned)

    results = jaxbg.stream(detector, frames)
    streamed = list(results)
    assert [found.index for found in streamed] == list(range(LENGTH))
    aligned = jax.tree.map(lambda leaf: leaf[detector.delay :], scanned)
    assert_same(stack(streamed[: LENGTH - detector.delay]), aligned)
    assert_same(*(scan(detector, frames, each)[1] for each in (results.state, final)))


@pytest.mark.slow_but_for("default", "subspace")
def test_jit_and_vmap_over_cameras(detector):
    cameras = np.stack([video(seed=seed) for seed in range(2)])
    together = jit(jax.vmap(scan, (None, 0)))(detector, cameras)[1]
    assert_same(together, stack(scan(detector, frames)[1] for frames in cameras))


def test_without_learning_the_model_stays_as_it_was(detector):
    before = scan(detector, video())[0]
    after = scan(detector, video(seed=1), before, learn=False)[0]
    chex.assert_trees_all_equal((after.model, after.threshold), (before.model, before.threshold))
    assert after.count == 2 * LENGTH


def test_changing_a_float_compiles_nothing(detector, caplog):
    first = scan(detector, video())[1]
    changed = jax.tree.map(lambda leaf: leaf * 0.9, detector)
    with jax.log_compiles():
        second = scan(changed, video())[1]
    assert "Compiling" not in caplog.text
    assert not np.array_equal(first.margin, second.margin)


@pytest.mark.slow_but_for("default", "gaussian", "stauffer_grimson", "subspace")
def test_a_resumed_run_equals_an_unbroken_one_bit_for_bit(detector, tmp_path):
    frames, stop = video(), ARRIVAL + 2
    unbroken, stopped = (jaxbg.stream(detector, part) for part in (frames, frames[:stop]))
    expected, _ = list(unbroken), list(stopped)
    jaxbg.save(tmp_path / "state.npz", detector, stopped.state)
    loaded, state = jaxbg.load(tmp_path / "state.npz")
    resumed = jaxbg.stream(loaded, frames[stop:], state)
    chex.assert_trees_all_equal(list(resumed), expected[stop:], strict=True)
    chex.assert_trees_all_equal(resumed.state, unbroken.state, strict=True)


@pytest.mark.slow_but_for("gaussian", "stauffer_grimson", "kth_nearest")
def test_one_pixels_score_is_the_detectors_unless_the_model_says_otherwise(detector):
    if detector.model.uses_neighbours:
        pytest.skip("it works on whole images")

    @jit
    def scores(detector, state, frame):
        seen = observe(detector, state, frame)
        alone = detector.model.score(*jaxbg.at_pixel((state.model, seen.measurement), 5, 7))
        return alone, seen.score[5, 7]

    state = scan(detector, video())[0]
    np.testing.assert_allclose(*scores(detector, state, video(seed=1)[0]), rtol=1e-3)


@pytest.mark.slow_but_for("default", "gaussian")
def test_a_fitted_state_is_ready_and_goes_on(detector):
    frames = video()
    state = jaxbg.fit(detector, frames[:ARRIVAL])
    chex.assert_trees_all_equal_shapes_and_dtypes(state, jaxbg.init(detector, frames[0]))
    found = next(jaxbg.stream(detector, frames[ARRIVAL:], state))
    assert found.index == ARRIVAL
    assert found.ready
    assert found.mask[4:10, 2:8].mean() > 0.9
    assert not found.mask[:, 18:].any()


@pytest.mark.parametrize("name", jaxbg.presets.PRESETS)
def test_learning_can_be_held_back_in_part_of_a_large_frame(name):
    detector, frame = jaxbg.presets.named(name), jax.ShapeDtypeStruct((486, 720, 3), np.uint8)
    state = jax.eval_shape(_init, detector, frame)
    learn = jax.ShapeDtypeStruct(frame.shape[:2], bool)
    after, _ = jax.eval_shape(jaxbg.step, detector, state, frame, learn)
    assert jax.tree.map(np.shape, after) == jax.tree.map(np.shape, state)


def test_64_bit_mode_changes_no_dtype(detector):
    frames = video() / 255
    narrow = jax.eval_shape(scan, detector, frames)
    with jax.enable_x64(), jax.numpy_dtype_promotion("standard"):
        wide = jax.eval_shape(scan, detector, frames)
    chex.assert_trees_all_equal_shapes_and_dtypes(wide, narrow)


@pytest.mark.slow_but_for("fast")
def test_an_exported_scan_survives_serialisation(detector):
    frames, state = video(), jaxbg.init(detector, video()[0])
    exported = jax.export.export(jax.jit(jaxbg.scan))(detector, state, frames)
    restored = jax.export.deserialize(exported.serialize())
    assert_same(jit(restored.call)(detector, state, frames)[1], scan(detector, frames)[1])


@pytest.mark.parametrize("channels", [2, 5])
def test_other_numbers_of_channels_are_taken_or_refused_by_name(detector, channels):
    frames = jax.ShapeDtypeStruct((4, 19, 27, channels), np.uint8)
    try:
        found = jax.eval_shape(scan, detector, frames)[1]
    except jaxbg.JaxbgError as error:
        assert f"grey or RGB frames, not {channels} channels" in str(error)
    else:
        assert found.mask.shape == frames.shape[:3]
