import functools
import itertools
import operator

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbg
from jaxbg._base import memory
from jaxbg._base.errors import StateTooLarge
from jaxbg._driver import streaming
from tests.small import small_mittal, video

pytestmark = pytest.mark.usefixtures("quick_compilation")

DETECTOR, FRAMES = small_mittal(), video()


def stacked(results):
    return jax.tree.map(lambda *fields: np.stack(fields), *results)


@functools.cache
def scanned():
    return jaxbg.scan(DETECTOR, jaxbg.init(DETECTOR, FRAMES[0]), FRAMES)


def test_step_scan_and_stream_agree():
    state, stepped = jaxbg.init(DETECTOR, FRAMES[0]), []
    for frame in FRAMES:
        state, found = jaxbg.step(DETECTOR, state, frame)
        stepped.append(found)
    expected = scanned()[1]
    for results in (stepped, jaxbg.stream(DETECTOR, iter(FRAMES))):
        chex.assert_trees_all_close(stacked(results), expected, atol=1e-3)
    assert list(expected.index) == list(range(40))
    assert not expected.ready[DETECTOR.warmup - 1] and expected.ready[DETECTOR.warmup :].all()
    assert (expected.margin[: DETECTOR.warmup] < 0).all()
    assert not expected.mask[:20].any() and expected.mask[30, 7:12, 12:17].all()


def test_a_stream_without_scores_has_the_same_masks():
    found = stacked(jaxbg.stream(DETECTOR, FRAMES, scores=False))
    assert found.score is None and found.margin is None
    np.testing.assert_array_equal(found.mask, scanned()[1].mask)


@pytest.mark.parametrize(("chunk", "read"), [(None, [1, 65, 97]), (1, [1, 2, 34])])
def test_a_stream_reads_a_chunk_ahead_unless_the_source_is_live(chunk, read):
    source = iter(frames := [*FRAMES] * 3)
    results = jaxbg.stream(DETECTOR, source, chunk=chunk)
    counts = [len(frames) - operator.length_hint(source) for _ in results]
    assert [counts[i] for i in (0, 1, 33)] == read and len(counts) == len(frames)


def test_a_stream_goes_on_exactly_and_consumes_no_state():
    whole = jaxbg.stream(DETECTOR, FRAMES)
    expected = stacked(whole)
    first = jaxbg.stream(DETECTOR, FRAMES[:25])
    head, state = list(first), first.state
    for _ in range(2):
        second = jaxbg.stream(DETECTOR, FRAMES[25:], state)
        chex.assert_trees_all_equal(stacked(head + list(second)), expected)
        chex.assert_trees_all_equal(second.state, whole.state)


def test_a_stream_compiles_once_whatever_the_length_or_the_floats(caplog):
    list(jaxbg.stream(DETECTOR, FRAMES))
    other = jaxbg.replace(DETECTOR, {"threshold.false_alarm": 1e-3, "features.noise": 2})
    with jax.log_compiles():
        counts = [len(list(jaxbg.stream(other, FRAMES[:n]))) for n in (0, 1, 32, 33)]
    assert counts == [0, 1, 32, 33]
    assert "Compiling" not in caplog.text


def test_an_endless_source_that_reuses_its_buffer():
    def camera(buffer):
        for frame in itertools.cycle(FRAMES):
            buffer[:] = frame
            yield buffer

    results = itertools.islice(jaxbg.stream(DETECTOR, camera(FRAMES[0].copy())), 40)
    np.testing.assert_array_equal(stacked(results).mask, scanned()[1].mask)


def test_a_frame_of_another_size_is_named_after_the_results_so_far():
    results = []
    with pytest.raises(jaxbg.JaxbgError, match="frame 35 is 24x10 colour"):
        results.extend(jaxbg.stream(DETECTOR, [*FRAMES[:35], FRAMES[0, :10]]))
    assert len(results) == 35
    with pytest.raises(jaxbg.JaxbgError, match="the state is for 24x20 colour"):
        jaxbg.step(DETECTOR, scanned()[0], FRAMES[0, :, :, 0])


@pytest.mark.slow
def test_learn_freezes_the_pixels_that_it_names():
    state = jaxbg.fit(DETECTOR, FRAMES[:20])
    learn = np.indices((20, 24))[1] < 12
    after, _ = jaxbg.scan(DETECTOR, state, FRAMES[:20], learn)

    def half(state, columns):
        return jaxbg.at_pixel((state.model, state.threshold), slice(None), columns)

    chex.assert_trees_all_equal(half(after, slice(12, None)), half(state, slice(12, None)))
    assert (after.threshold.tail.seen[:, :12] > state.threshold.tail.seen[:, :12]).all()
    assert after.count == 40


@pytest.mark.slow
def test_nan_does_not_poison_the_state():
    frames = FRAMES / np.float32(255)
    frames[0, :3], frames[15], frames[17, 4] = np.nan, np.nan, np.inf
    state, found = jaxbg.scan(DETECTOR, jaxbg.init(DETECTOR, frames[0]), frames)
    chex.assert_tree_all_finite((state, found))
    assert not found.mask[:20].any() and found.mask[30, 7:12, 12:17].all()


def test_a_state_that_would_not_fit_is_refused_with_remedies_that_do(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**8)
    detector = jaxbg.presets.mittal()
    with pytest.raises(StateTooLarge, match=r"resized by 0\.\d+ or model.samples=\d+") as refusal:
        jaxbg.init(detector, np.zeros((240, 320, 3), np.uint8))
    scale, samples = refusal.value.scale, refusal.value.samples
    smaller = np.zeros((round(240 * scale), round(320 * scale), 3), np.uint8)
    assert jaxbg.init(detector, smaller).count == 0
    fewer = jaxbg.replace(detector, {"model.samples": samples})
    assert jaxbg.init(fewer, np.zeros((240, 320, 3), np.uint8)).count == 0


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="accelerators lay out memory otherwise")
@pytest.mark.parametrize("interface", ["step", "scan", "stream"])
@pytest.mark.slow_but_for("stream")
def test_the_window_is_never_copied(interface):
    detector, frames = jaxbg.presets.mittal(), jnp.zeros((2, 120, 160, 3), jnp.uint8)
    state = jax.eval_shape(jaxbg.init, detector, frames[0])
    function, *arguments = {
        "step": (jaxbg.step, frames[0]),
        "scan": (jaxbg.scan, frames),
        "stream": (
            functools.partial(streaming._scan_chunk, scores=True),
            frames,
            2,
            jnp.array(True),
        ),
    }[interface]
    lowered = jax.jit(function, donate_argnums=1).lower(detector, state, *arguments)
    program = lowered.compile({"xla_backend_optimization_level": 0})
    size = memory.size_in_bytes(state)
    assert size < 130e6
    assert program.memory_analysis().temp_size_in_bytes < size / 5
    ring = "s32[{},{},{}]{{2,1,0}}".format(*state.model.rings[0][0].shape)
    assert ring in program.as_text() and f"{ring} copy(" not in program.as_text()


@pytest.mark.parametrize("name", ["default", "mittal"])
@pytest.mark.slow
def test_any_setting_may_be_a_map_of_the_frames_size(name):
    detector = jaxbg.replace(
        jaxbg.presets.named(name),
        {
            "model.samples" if name == "mittal" else "model.still.samples": 8,
            "resolution": 25,
            "admission.cells": 12,
        },
    )
    frames = video(24, (51, 59))

    def margins(detector):
        return jaxbg.scan(detector, jaxbg.init(detector, frames[0]), frames)[1].margin

    as_maps = jax.tree.map(lambda leaf: jnp.full((51, 59), leaf), detector)
    np.testing.assert_allclose(margins(as_maps), margins(detector), atol=0.02)
    with pytest.raises(jaxbg.JaxbgError, match=r"a map of the frame's shape \(20, 24\)"):
        jaxbg.init(as_maps, FRAMES[0])
