"""A yard, whose light changes or over which a camera moves."""

import jax.numpy as jnp
from jax import Array

from jaxbg.evaluation.scenes.canvas import Canvas, box, ellipse, mix, only_if, planes, shaded
from jaxbg.evaluation.scenes.scene import Scene, painted

_WALL_FOOT = 72.0


def light_change(
    length: int = 900,
    *,
    dim_at: int = 300,
    dim_to: float = 0.6,
    lamp_at: int = 600,
    ramp: int = 20,
    size: tuple[int, int] = (120, 160),
    clean: int = 150,
    objects: bool = True,
    noise: float = 2.0,
    seed: int = 0,
) -> Scene:
    """Someone walks to and fro in a yard, while the light changes everywhere and then locally.

    From frame `dim_at` the daylight falls to `dim_to` of what it was; from `lamp_at` a warm lamp
    lights part of the yard. Each change takes `ramp` frames, and 1 is a switch. Places: "lamp"
    (in its light) and "calm" (outside it).
    """

    def paint(canvas: Canvas) -> None:
        def begun(start: int) -> Array:
            return jnp.clip((canvas.time - start + 1) / max(ramp, 1), 0.0, 1.0)

        _paint_yard(canvas)
        if objects:
            _paint_walker(canvas, canvas.time - clean)
        daylight = 1 + (dim_to - 1) * begun(dim_at) + 0.004 * canvas.wander(30, 1)
        pool = jnp.exp(-(jnp.hypot((canvas.x - 0.7 * canvas.width) / 34, canvas.y / 48 - 1.2) ** 4))
        canvas.picture *= daylight + begun(lamp_at) * planes((0.5, 0.42, 0.26)) * pool[None]

    places = {"lamp": (0.7, 0.3), "calm": (0.08, 0.2)}
    return painted(
        paint, length=length, size=size, clean=clean, noise=noise, seed=seed, places=places
    )


def patrol(
    length: int = 600,
    *,
    speed: float = 1.0,
    size: tuple[int, int] = (120, 160),
    clean: int = 40,
    objects: bool = True,
    noise: float = 2.0,
    seed: int = 0,
) -> Scene:
    """Someone walks to and fro in a yard, while the camera pans, tilts, rolls and zooms.

    At a `speed` of 1, it sweeps half a frame's width each way and back in 250 frames.
    """

    def paint(canvas: Canvas) -> None:
        turn = 2 * jnp.pi * speed * canvas.time / 250
        x, y = canvas.x - canvas.width / 2, canvas.y - canvas.height / 2
        focus = 1.5 * canvas.width * (1 + 0.15 * jnp.sin(0.7 * turn))
        roll, pan, tilt = 0.02 * jnp.sin(3 * turn), jnp.sin(turn) / 3, 0.03 * jnp.sin(1.6 * turn)
        x, y = _turned(x, y, roll)
        y, depth = _turned(y, focus, tilt)
        x, depth = _turned(x, depth, pan)
        canvas.x = canvas.width * (0.5 + 1.5 * x / depth)
        canvas.y = canvas.height / 2 + 1.5 * canvas.width * y / depth
        _paint_yard(canvas)
        if objects:
            _paint_walker(canvas, canvas.time - clean)

    return painted(paint, length=length, size=size, clean=clean, noise=noise, seed=seed, places={})


def _turned(first: Array, second: Array, angle: Array) -> tuple[Array, Array]:
    cosine, sine = jnp.cos(angle), jnp.sin(angle)
    return cosine * first + sine * second, cosine * second - sine * first


def _paint_yard(canvas: Canvas) -> None:
    x, y = canvas.x, canvas.y
    grain = 0.04 * canvas.noise(x, y, 2) + 0.03 * canvas.noise(x / 10, y / 10, 3)
    course = jnp.floor(y / 5)
    along = x + 6 * course
    clay = mix((150, 84, 62), (182, 122, 92), canvas.lot(jnp.floor(along / 12) + 61 * course, 0))
    canvas.picture = shaded((176, 168, 154), grain)
    canvas.fill(box(along % 12 - 6, y % 5 - 2.5, 5.6, 2.1), shaded(clay, grain))

    door_x, window_x = x - 0.7 * canvas.width, x - 0.28 * canvas.width
    canvas.fill(box(door_x, y - 48, 13, 25), (205, 203, 195))
    canvas.fill(box(door_x, y - 49, 11, 24), shaded((48, 96, 78), 0.06 * canvas.noise(x, y / 8, 4)))
    canvas.fill(box(door_x, y - 16, 3, 3, 1.5), (200, 195, 160))
    canvas.fill(box(window_x, y - 34, 16, 14), (205, 203, 195))
    panes = box(jnp.abs(window_x) - 7.5, jnp.abs(y - 34) - 6.5, 6.7, 5.7)
    canvas.fill(panes, shaded((84, 108, 130), 0.15 * canvas.noise((x + y) / 8, 0.0, 5)))

    nearness = jnp.maximum(y - 20, 1.0) / 70
    across, towards = (x - canvas.width / 2) / nearness, -130 / nearness
    slab = canvas.lot(jnp.floor(across / 22) + 61 * jnp.floor(towards / 16), 1)
    joint = jnp.clip(box(across % 22 - 11, towards % 16 - 8, 10, 7), 0.0, 1.0)
    canvas.fill(_WALL_FOOT - y, shaded((150, 148, 142), grain + 0.1 * slab - 0.3 * joint))


def _paint_walker(canvas: Canvas, elapsed: Array) -> None:
    crossing = canvas.width + 50
    walked = 1.1 * elapsed + 2 * canvas.wander(20, 6)
    heading = 1 - 2 * (jnp.floor(walked / crossing) % 2)
    x = heading * (canvas.x - canvas.width / 2) + crossing / 2 - walked % crossing
    x = only_if(elapsed >= 0, x)
    stride = jnp.sin(walked / 5)
    y = canvas.y - 100 + 0.8 * stride**2
    cloth = 0.08 * canvas.noise(x / 1.5, y / 3, 7)
    canvas.shadow(ellipse(x, canvas.y - 100, 11, 2.5), 0.3)
    for side in (-1, 1):
        leg = box(x - side * 0.32 * stride * (y + 26), y + 13, 2.8, 13, 1.5)
        canvas.fill(leg, shaded((46, 52, 72), cloth + 0.12 * side), True)
    canvas.fill(box(x, y + 35, 6, 11.5, 4), shaded((52, 98, 168), cloth), True)
    arm = box(x + 0.35 * stride * (y + 43), y + 34, 2, 9.5, 2)
    canvas.fill(arm, shaded((40, 78, 140), cloth), True)
    hair = mix((208, 160, 130), (58, 42, 32), -(y + 50.5) - 0.7 * x)
    canvas.fill(ellipse(x - 0.5, y + 50.5, 4, 4.6), hair, True)
