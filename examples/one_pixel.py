"""Call a model's `init`, `score` and `update` yourself: on one pixel, then on all of them."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxbg
from jaxbg.evaluation import scenes

detector = jaxbg.presets.mittal()
model, measure = detector.model, jax.jit(detector.features.measure)

scene = scenes.camouflage(size=(48, 64), clean=100)
frames, truth = map(np.stack, zip(*scene, strict=True))
levels = jax.vmap(detector.features.picture)(frames)
# Flow needs two frames, so the first measurement describes frame 1.
measurements = [measure(levels[t - 1 : t + 1]) for t in range(1, len(levels))]
background, later = measurements[: scene.clean - 1], measurements[scene.clean - 1 :]

row, column = 24, 32
update, score = jax.jit(model.update), jax.jit(model.score)
state = model.init(jaxbg.at_pixel(background[0], row, column))
for tick, measurement in enumerate(background):
    state = update(state, jaxbg.at_pixel(measurement, row, column), True, tick)
scores = np.array([score(state, jaxbg.at_pixel(each, row, column)) for each in later])
covered = truth[scene.clean :, row, column]
on_object, on_water = np.median(scores[covered]), np.median(scores[~covered])
print(f"One pixel scores {on_water:.1f} on water and {on_object:.1f} under the object.")

# `over_pixels` is `vmap` over the last two axes.
update_all = jax.jit(jaxbg.over_pixels(model.update))
states = jaxbg.over_pixels(model.init)(background[0])
for tick, measurement in enumerate(background):
    states = update_all(states, measurement, jnp.array(True), tick)
image = jax.jit(jaxbg.over_pixels(model.score))(states, later[0])
print(f"The whole image gives {image[row, column]:.2f} there, as the pixel did: {scores[0]:.2f}.")
