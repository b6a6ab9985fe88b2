"""Moving the canvas after the view, and carrying a detector's state along."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base import filters, homography
from jaxbg._base.per_pixel import is_plane, select
from jaxbg._driver.camera import keyframes, view
from jaxbg._driver.detector import Detector, State, unlearnt

# The view's sides as a share of the canvas's: on a new canvas, and the least before it must move.
_FILL, _LEAST_FILL = 0.88, 0.76
# Only ground that varies by fewer levels than this goes into a keyframe. Water is learnt anew.
_CALM = 4.0
# New ground stays unmarked after the model's warm-up: for this many frames for each level by which
# it varies, and for this many at most.
_WAIT, _LONGEST_WAIT = 3.0, 32.0
# A flash or a damaged frame is waited out. After this many frames, the view has changed for good.
_CUT = 3


def followed(detector: Detector, state: State, picture: Array, learn: Array) -> State:
    """The state with a new picture on its canvas. Without `learn`, the canvas stays in place."""
    state = state._replace(view=view.located(state.view, picture))
    matrix, is_due = _next_move(state.view, math.lcm(2, detector.model.block_side))

    def restarted(state: State) -> State:
        fresh = unlearnt(detector, state.range, picture, state.frame_shape)
        same = {name: getattr(state.view, name) for name in ("unrest", "agreement", "overlays")}
        return fresh._replace(count=state.count, view=fresh.view._replace(**same))

    moved = functools.partial(_moved, detector, picture, matrix)
    choice = jnp.where(state.view.lost >= _CUT, 2, jnp.int32(is_due)) * jnp.int32(learn)
    state = lax.switch(choice, [lambda state: state, moved, restarted], state)
    return state._replace(view=view.sighted(state.view))


def if_known(detector: Detector, state: State, margin: Array) -> Array:
    """A margin that is negative out of view, and on ground that has only just come into view."""
    if not detector.moving:
        return margin
    ground = state.view.ground
    # Leaves and water take longer to know than a wall does.
    wait = jnp.minimum(_WAIT * view.roughness(ground), _LONGEST_WAIT)
    is_old = ground.age >= jnp.minimum(jnp.float32(state.learnt), _old_enough(detector) + wait)
    return jnp.where(is_old & in_view(detector, state), margin, -1)


def in_view(detector: Detector, state: State) -> Array:
    """The pixels of the canvas that were in all the frames of the latest measurement."""
    return state.view.ground.streak >= detector.features.history


def _old_enough(detector: Detector) -> int:
    return max(detector.model.warmup, 1)


def _next_move(sight: view.View, grid: int) -> tuple[Array, Array]:
    """The map from the canvas to where it should go next, and whether it must go now.

    If it can, it goes by whole cells of side `grid`, which leaves the state as it is.
    """
    pose, shape = sight.poses[-1], sight.ground.age.shape
    size = np.array(shape[::-1], np.float32) - 1
    corners = jnp.stack(homography.corners(pose, shape))
    low, high = corners.min(1), corners.max(1)
    sides = jnp.hypot(*(corners - jnp.roll(corners, 1, 1)))
    fill = ((sides + 1) / np.array(2 * shape, np.float32)).min()
    overhang = jnp.maximum(-low, high - size).max()
    is_due = (overhang > view.OVERHANG * min(shape)) | (fill < _LEAST_FILL)

    # Most of the room is left ahead of the view, so that the next move comes late.
    room, heading = size - (high - low), view.heading(sight)
    behind = room * (0.5 - 0.35 * heading / (jnp.abs(heading) + 0.5))
    shift = homography.shifting(*grid * jnp.round((behind - low) / grid))
    fits = (room > grid + (1 - _FILL) / 2 * size).all() & (fill > _LEAST_FILL + 0.02)
    centred = homography.scaling(_FILL, *homography.middle(shape))
    return jnp.where(fits, shift, homography.chained(homography.inverse(pose), centred)), is_due


def _moved(detector: Detector, picture: Array, matrix: Array, state: State) -> State:
    """The state on a canvas moved by `matrix`, with new ground recalled or else started afresh."""
    old, shape, back = state.view, picture.shape[1:], homography.inverse(matrix)
    poses = tuple(homography.normalised(homography.chained(pose, matrix)) for pose in old.poses)
    new = old._replace(poses=poses)
    x, y = homography.places(back, shape)
    is_kept = homography.depth_within(x, y, shape) > -0.5
    is_kept &= filters.nearest(old.ground.age, x, y) > 0

    def carried[Tree](tree: Tree, fresh: Tree, where: Array = is_kept) -> Tree:
        return jax.tree.map(functools.partial(_carried, back, where), tree, fresh)

    ground = carried(old.ground, view.start(view.on_canvas(new, picture), 0).ground)
    is_calm = view.roughness(old.ground) < _CALM
    is_worthy = is_calm & (old.ground.age >= _old_enough(detector))
    memory = keyframes.kept(old.keyframes, old.ground.scenery, is_worthy, matrix)
    scenery, is_recalled, matrices = keyframes.recalled(memory, ground.scenery, is_kept)
    age = jnp.where(is_recalled, _old_enough(detector) + _WAIT * _CALM, ground.age)
    ground = ground._replace(scenery=scenery, age=age)

    fresh = _taught(
        detector, unlearnt(detector, state.range, scenery, state.frame_shape), is_recalled
    )
    everywhere = jnp.ones(shape, bool)
    return state._replace(
        model=carried(state.model, fresh.model),
        # How rough the old edge was is a better guess for new ground than none.
        threshold=carried(state.threshold, fresh.threshold, everywhere),
        cleanup=carried(state.cleanup, fresh.cleanup, everywhere),
        admission=carried(state.admission, fresh.admission),
        history=carried(state.history, fresh.history),
        view=new._replace(ground=ground, keyframes=memory._replace(matrices=matrices)),
    )


def _carried(back: Array, where: Array, leaf: Array, fresh: Array) -> Array:
    """A leaf of any scale on the new canvas. A state cannot be interpolated, so none is."""
    if not is_plane(leaf):
        return leaf
    shape = leaf.shape[-2:]
    cell = max(math.ceil(whole / own) for whole, own in zip(where.shape, shape, strict=True))
    taken = filters.nearest(leaf, *homography.places(homography.shrunk(back, cell), shape))
    if shape != where.shape:
        centres = homography.places(homography.scaling(cell, -0.5, -0.5), shape)
        where = filters.nearest(where, *centres)
    return jnp.where(jnp.broadcast_to(where, leaf.shape), taken, fresh)


def _taught(detector: Detector, state: State, learn: Array) -> State:
    """A new state, after these pixels have seen its own picture for as long as they need to."""
    detector, state = lax.stop_gradient((detector, state))
    features, model, picture = detector.features, detector.model, state.history[-1]
    measurement = features.measure((picture,) * features.history)
    clear, on_grid = jnp.full(learn.shape, -1, jnp.float32), detector.admission.on_grid(learn)

    def update(tick: Array, old: tuple[Any, Any]) -> tuple[Any, Any]:
        admission = detector.admission.admit(old[1], clear, clear, picture)[0]
        learnt = model.over_image(model.update)(old[0], measurement, learn, tick)
        return learnt, select(on_grid, admission, old[1])

    frames = jnp.int32(learn.any()) * (model.warmup + 2)
    learnt, admission = lax.fori_loop(jnp.int32(0), frames, update, (state.model, state.admission))
    return state._replace(model=learnt, admission=admission)
