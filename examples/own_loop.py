"""Your own streaming loop: `step` inside your `jit`, with the state donated and never copied."""

import functools

import jax

import jaxbg
from jaxbg.evaluation import scenes


@functools.partial(jax.jit, donate_argnames="state", compiler_options=jaxbg.COMPILER_OPTIONS)
def covered_area(
    detector: jaxbg.Detector, state: jaxbg.State, frame: jax.Array
) -> tuple[jaxbg.State, jax.Array]:
    state, found = jaxbg.step(detector, state, frame)
    return state, found.mask.sum()


detector = jaxbg.presets.mittal()
scene = scenes.camouflage(size=(60, 80), clean=150)
state = jaxbg.init(detector, scene[0][0])
areas = []
for frame in scene.frames():
    state, area = covered_area(detector, state, frame)
    areas.append(int(area))

before, after = max(areas[50 : scene.clean]), max(areas[scene.clean :])
print(f"At most {before} pixels moved before the object came, and {after} while it crossed.")
