"""Derivatives through `scan`, with respect to every preset's settings and to the frames."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

import jaxbg
from jaxbg import losses
from jaxbg._base import parts
from jaxbg._base.per_pixel import select
from jaxbg.admission import Admission
from jaxbg.presets import PRESETS
from jaxbg.thresholds import Fixed
from jaxbg.tuning import float_settings
from jaxbg.tuning.coordinates import Axis
from tests.small import jit

pytestmark = pytest.mark.usefixtures("quick_compilation")

SHAPE = (16, 20)
ACCURATE = [
    *("model.still.floor", "threshold.base", "cleanup.prior.share"),
    *("cleanup.bias", "cleanup.trust", "cleanup.wariness", "cleanup.least"),
]


def drifting_texture(length, seed, speed=0.2):
    random = np.random.default_rng(seed)
    texture = ndimage.gaussian_filter(random.normal(size=(*SHAPE, 3)), (2, 2, 0), mode="wrap")
    frames = [ndimage.shift(texture, (0, speed * t, 0), mode="grid-wrap") for t in range(length)]
    frames = 0.5 + 0.3 * np.stack(frames) + 0.01 * random.normal(size=(length, *SHAPE, 3))
    return frames.astype(np.float32)


def loss(detector, frames, learnt=None, afresh=True):
    """Learning from nothing, or else frozen at the state `learnt`: one program serves both."""
    state = jaxbg.init(detector, frames[0])
    if learnt is not None:
        state = select(afresh, state, learnt)
    state, found = jaxbg.scan(detector, state, frames, learn=afresh)
    scores = jnp.arcsinh(found.score[-4:])
    return losses.soft_mask(found.margin[-4:]).mean() + 0.1 * scores.mean(), state


def assert_matches_differences(function, detector, gradient, paths=None):
    """Each derivative must lie between the slopes on its two sides, which differ at a kink."""
    here = function(detector)
    for path in paths or float_settings(detector):
        entry = parts.settings(detector)[path]
        axis, step = Axis.of(entry, 1.0), 0.01
        values = [axis.moved(entry.value, shift) for shift in (-step, step)]
        before, after = (function(jaxbg.replace(detector, {path: value})) for value in values)
        slopes = [(here - before) / step, (after - here) / step]
        derivative = parts.settings(gradient)[path].value * jax.grad(axis.moved, 1)(
            entry.value, 0.0
        )
        slack = 0.03 * abs(derivative) + 5e-5
        assert min(slopes) - slack <= derivative <= max(slopes) + slack, path


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.slow_but_for("fast")
def test_gradients_are_finite_and_match_finite_differences(name):
    detector = PRESETS[name]()
    if (detector.model.window or 0) > 16:
        detector = jaxbg.replace(detector, {"model.samples": 16})
    # No gradient passes through the estimate of a camera's motion, so its texture stands still.
    frames = drifting_texture(detector.warmup + 8, seed=0, speed=0 if detector.moving else 0.2)
    blank = jax.tree.map(
        lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(loss, detector, frames)[1]
    )
    run = jit(jax.value_and_grad(loss, (0, 1), has_aux=True))

    flash = np.zeros_like(frames)
    flash[-3:] = 1
    for clip in [*(np.full_like(frames, level) for level in (0, 0.5, 1)), flash, frames]:
        (value, learnt), gradients = run(detector, clip, blank, True)
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((value, gradients)))

    # With learning frozen, no hard decision lies between a setting and the margin.
    brighter = frames + np.float32(0.02)

    def frozen(detector, clip=brighter):
        return run(detector, clip, learnt, False)

    by_setting, by_frame = frozen(detector)[1]
    assert any(leaf.any() for leaf in jax.tree.leaves(by_setting))
    # `accurate` shares most of its settings with `default`, so one of each part stands for them.
    paths = ACCURATE if name == "accurate" else None
    assert_matches_differences(lambda changed: frozen(changed)[0][0], detector, by_setting, paths)

    # Frames are rounded to 1/256 of a level, so the nudge is a whole number of those.
    nudge = np.sign(by_frame) * np.float32(4 / 256 / 255)
    before, after = (frozen(detector, brighter + s * nudge)[0][0] for s in (-1, 1))
    assert np.vdot(by_frame, nudge) == pytest.approx(float(after - before) / 2, rel=0.05)
    assert after > before


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("gaussian", {"model.rate": 0.3}),
        ("mittal", {"model.exact": True, "model.samples": 8, "threshold": Fixed(level=14)}),
    ],
)
@pytest.mark.slow_but_for("gaussian")
def test_forward_mode_reaches_settings_through_what_is_learnt(name, changes):
    detector = jaxbg.replace(PRESETS[name](), {"admission": Admission(), **changes})
    frames = drifting_texture(detector.warmup + 8, seed=1)
    run = jit(
        lambda detector, tangent: jax.jvp(lambda d: loss(d, frames)[0], (detector,), (tangent,)),
    )
    leaves, structure = jax.tree.flatten(detector)
    tangents = [structure.unflatten(list(row)) for row in jnp.eye(len(leaves))]
    gradient = structure.unflatten([run(detector, tangent)[1] for tangent in tangents])
    assert_matches_differences(lambda changed: run(changed, tangents[0])[0], detector, gradient)
