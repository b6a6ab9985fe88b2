"""Where each frame lies on the canvas, and the way from one to the other."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbg._base import filters, homography
from jaxbg._base.exporting import exportable
from jaxbg._base.frames import brightness
from jaxbg._base.xla import materialised
from jaxbg._driver.camera import keyframes, overlays
from jaxbg.features.registration import Effort, register

# Frames are registered at about this short side.
_REGISTERED, _EFFORT = 120, Effort(coarsest=48, reach=0.08, turns=1, warps=1, enough=0.3)
# The share of its last motion that the camera is expected to repeat.
_MOMENTUM = 0.8
# A camera at rest is believed to have moved only if that adds this much agreement, and by this
# many px. So neither water nor a tremor moves it.
_RELUCTANCE, _TREMOR = 0.08, 0.9
# The view is lost when the agreement falls under this share of the usual one.
_LOST = 0.25
# Open water hardly agrees with itself, so a view can be lost only if it usually agrees this well.
_TELLING = 0.18
# The weight of a new frame in the usual agreement.
_AGREEMENT_RATE = 0.05
# Motion of this many px a frame makes `unrest` 1, and each frame keeps this share of it.
_BRISK, _UNREST_KEPT = 0.3, 0.98
# While the camera moves, differences that a shift of this many px would explain are forgiven.
_SLACK = 0.5
# The least weight of a new frame in the scenery, and the spacing at which its spread is measured.
_SCENERY_RATE, _PROBES = 0.06, 4
OVERHANG = 0.012
"""A view may overhang the canvas by this share of its short side."""


@exportable
class Ground(NamedTuple):
    """The canvas's mean `scenery` and its `spread`, which were learnt over `age` frames.

    Each pixel has been in view for the last `streak` frames.
    """

    scenery: Array
    spread: Array
    age: Array
    streak: Array


@exportable
class View(NamedTuple):
    """`poses` take the pixels of the latest frames to the canvas, oldest first.

    `unrest` is 1 while the camera moves, and fades to 0. `agreement` is how well frames usually
    match the scenery, and the last `lost` of them have not.
    """

    poses: tuple[Array, ...]
    ground: Ground
    unrest: Array
    agreement: Array
    lost: Array
    overlays: overlays.Overlays
    keyframes: keyframes.Keyframes


def start(picture: Array, delay: int) -> View:
    zero, plane = jnp.zeros((), jnp.float32), jnp.zeros_like(picture[0])
    return View(
        poses=(jnp.asarray(homography.IDENTITY),) * (delay + 2),
        ground=Ground(lax.stop_gradient(picture), _probes(plane), plane, plane),
        unrest=zero,
        agreement=zero,
        lost=jnp.zeros((), jnp.int32),
        overlays=overlays.start(lax.stop_gradient(brightness(picture))),
        keyframes=keyframes.start(picture),
    )


def located(view: View, picture: Array) -> View:
    """The view with a new picture's pose, found against the scenery so that no error builds up."""
    level, last = materialised(lax.stop_gradient(brightness(picture))), view.poses[-1]
    step = homography.inverse(motion(view)) - homography.IDENTITY
    guess = homography.chained(homography.IDENTITY + _MOMENTUM * step, last)
    cells, ground = view.overlays.cells, view.ground
    there = homography.chained(homography.scaling(overlays.CELL, -0.5, -0.5), guess)
    is_known = filters.nearest(ground.age, *homography.places(there, cells.shape)) > 0
    usable = filters.repeat(cells * jnp.float32(is_known), overlays.CELL, level.shape)
    pose, agreement = register(
        *(level, brightness(ground.scenery), usable, last, guess),
        reluctance=_RELUCTANCE * (1 - 1.02 * view.unrest),
        effort=_EFFORT,
        factor=filters.block_side(level.shape, _REGISTERED),
    )
    is_lost = (agreement < _LOST * view.agreement) & (view.agreement > _TELLING)
    rate = jnp.where(is_lost, _AGREEMENT_RATE / 4, _AGREEMENT_RATE) * jnp.float32(is_known.any())
    pose = jnp.where(is_lost, guess, pose)
    speed = homography.distance(pose, last, level.shape)
    has_moved = speed > _TREMOR * (1 - view.unrest) ** 2
    pose, speed = jnp.where(has_moved, pose, last), jnp.where(has_moved, speed, 0)
    # Overlays were learnt as scenery while the camera had never moved.
    is_forgotten = _is_home(last) & ~_is_home(pose) & (usable == 0)
    view = view._replace(
        poses=(*view.poses[1:], pose),
        ground=ground._replace(age=jnp.where(is_forgotten, 0, ground.age)),
        unrest=jnp.maximum(_UNREST_KEPT * view.unrest, jnp.minimum(speed / _BRISK, 1)),
        agreement=view.agreement + rate * (agreement - view.agreement),
        lost=jnp.where(is_lost, view.lost + 1, 0),
    )
    return view._replace(overlays=overlays.learnt(view.overlays, level, motion(view)))


def sighted(view: View) -> View:
    """The view with its `streak` advanced on the ground that the newest frame shows."""
    shape, ground = view.ground.age.shape, view.ground
    x, y = homography.places(homography.inverse(view.poses[-1]), shape)
    cells = ((each + 0.5) / overlays.CELL - 0.5 for each in (x, y))
    is_scene = filters.nearest(view.overlays.cells, *cells) > 0
    is_inside = homography.depth_within(x, y, shape) > -0.5
    # Until the camera first moves, an overlay is as good as scenery.
    is_scene |= _is_home(view.poses[-1])
    streak = jnp.where(is_inside & is_scene & (view.lost == 0), ground.streak + 1, 0)
    return view._replace(ground=ground._replace(streak=materialised(streak)))


def _is_home(pose: Array) -> Array:
    return (pose == homography.IDENTITY).all()


def heading(view: View) -> Array:
    """How far the middle of the view has just gone on the canvas."""
    middle = homography.middle(view.ground.age.shape)
    before, now = (jnp.stack(homography.mapped(pose, *middle)) for pose in view.poses[-2:])
    return now - before


def motion(view: View, delay: int = 0, factor: int = 1) -> Array:
    """The homography to a frame from the one before it, at `factor` times the working size."""
    before, pose = view.poses[-2 - delay], view.poses[-1 - delay]
    matrix = homography.shrunk(homography.chained(before, homography.inverse(pose)), 1 / factor)
    return jnp.where((before == pose).all(), homography.IDENTITY, homography.normalised(matrix))


def on_canvas(view: View, image: Array) -> Array:
    """Planes of the newest frame, warped onto the canvas. Its edge is repeated beyond it."""
    return homography.pulled(image, homography.inverse(view.poses[-1]))


def in_frame(view: View, plane: Array, delay: int) -> Array:
    """A plane of the canvas, on the pixels of the frame `delay` before the newest."""
    return homography.pulled(plane, view.poses[-1 - delay])


def if_covered(view: View, margin: Array, delay: int) -> Array:
    """A frame's margin, made negative well outside the canvas.

    A frame reaches that far only while nothing is learnt, because the canvas then stays behind.
    """
    shape, pose = margin.shape, view.poses[-1 - delay]

    def is_near(x: Array, y: Array) -> Array:
        return homography.depth_within(x, y, shape) > -1 - OVERHANG * min(shape)

    return lax.cond(
        is_near(*homography.corners(pose, shape)).all(),
        lambda: margin,
        lambda: jnp.where(is_near(*homography.places(pose, shape)), margin, -1),
    )


def steadied(view: View, picture: Array) -> Array:
    """A picture on the canvas, less the differences that resampling and registration cause.

    What is out of view stays as it was.
    """
    scenery, _, age, streak = view.ground
    level = brightness(scenery)
    above, _, below = filters.shifts(level, 1, filters.ROWS)
    left, _, right = filters.shifts(level, 1, filters.COLUMNS)
    steps = [jnp.abs(each - level) for each in (above, below, left, right)]
    steepest = jnp.maximum(jnp.maximum(*steps[:2]), jnp.maximum(*steps[2:]))
    slack = jnp.where(streak > 0, _SLACK * view.unrest * steepest, 255)
    slack = materialised(jnp.where(age > 0, slack, 0))[None]
    return materialised(jnp.clip(scenery, picture - slack, picture + slack))


def learnt(view: View, raw: Array, picture: Array, admitted: Array, learn: Array) -> View:
    """The view after learning a picture on the canvas. `raw` is that picture before `steadied`."""
    scenery, spread, age, streak = view.ground
    weight = jnp.maximum(_SCENERY_RATE, 1 / (age + 1)) * jnp.float32(admitted)
    gap = _probes(jnp.where(age > 0, brightness(picture - scenery), 0))
    # A change of exposure is no unevenness.
    gap = jnp.abs(gap - filters.box(gap, 1))
    ground = Ground(
        scenery + jnp.where(age > 0, weight, 1)[None] * (raw - scenery),
        spread + _probes(weight) * (gap - spread),
        age + jnp.float32(learn),
        streak,
    )
    return view._replace(ground=lax.stop_gradient(ground))


def roughness(ground: Ground) -> Array:
    """The levels by which each pixel's surroundings usually stray from the scenery."""
    return filters.repeat(filters.blur(ground.spread, 2), _PROBES, ground.age.shape)


def _probes(plane: Array) -> Array:
    return materialised(plane[::_PROBES, ::_PROBES])
