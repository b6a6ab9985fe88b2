"""Fit a few settings with a bare `jax.grad` and optax. `jaxbg.tune` is the ready-made way."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jaxbg
from jaxbg import losses
from jaxbg.evaluation import metrics, scenes

scene = scenes.traffic(200, clean=100, size=(60, 80))
frames, truth = map(np.stack, zip(*scene, strict=True))
settle, fit, test = slice(0, 130), slice(130, 160), slice(160, 200)

preset = jaxbg.presets.intensity_variance()
state, _ = jaxbg.scan(preset, jaxbg.init(preset, frames[0]), frames[settle])


def configured(logs):
    """Working in logarithms keeps these settings positive."""
    return jaxbg.replace(preset, jax.tree.map(jnp.exp, logs))


def loss(logs):
    _, found = jaxbg.scan(configured(logs), state, frames[fit])
    return losses.f_measure(found.margin, truth[fit], temperature=0.05)


def later_f_measure(detector):
    masks = [found.mask for found in jaxbg.stream(detector, frames)]
    return metrics.count(masks[test], truth[test]).measures().f_measure


logs = jax.tree.map(
    jnp.log,
    {
        "threshold.level": preset.threshold.level,
        "model.noise": preset.model.noise,
        "cleanup.softness": preset.cleanup.softness,
    },
)
optimiser = optax.adam(0.1)
optimiser_state = optimiser.init(logs)
gradient = jax.jit(jax.grad(loss))
for _ in range(30):
    updates, optimiser_state = optimiser.update(gradient(logs), optimiser_state)
    logs = optax.apply_updates(logs, updates)

before, after = later_f_measure(preset), later_f_measure(configured(logs))
print(f"F on later frames: {before:.3f} before, {after:.3f} after")
