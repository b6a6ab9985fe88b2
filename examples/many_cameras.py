"""Cameras that start at different times, shared among every device of one machine or several.

python examples/many_cameras.py
python examples/many_cameras.py HOST:PORT MACHINES THIS_MACHINE   # once on each machine
"""

import functools
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding, PartitionSpec

import jaxbg
from jaxbg.evaluation import scenes

if len(sys.argv) > 1:
    jax.distributed.initialize(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))

CAMERAS_A_DEVICE, LENGTH = 2, 80
mesh = jax.sharding.Mesh(jax.devices(), "cameras")
by_camera = PartitionSpec("cameras")
detector = jax.device_get(jaxbg.presets.fast())


def on_each_device(function):
    """Run `function` on each device's own cameras. Nothing passes between devices."""
    return jax.shard_map(
        function, mesh=mesh, in_specs=by_camera, out_specs=by_camera, check_vma=False
    )


@jax.jit
@on_each_device
def init_all(frames):
    return jax.vmap(functools.partial(jaxbg.init, detector))(frames)


@functools.partial(jax.jit, donate_argnums=0, compiler_options=jaxbg.COMPILER_OPTIONS)
@on_each_device
def scan_all(states, clips, starting):
    """A few frames of every camera. One that is `starting` forgets all that came before."""

    def one_camera(camera):
        state, clip, is_new = camera
        fresh = jaxbg.init(detector, clip[0])
        state = jax.tree.map(functools.partial(jnp.where, is_new), fresh, state)
        state, found = jaxbg.scan(detector, state, clip)
        return state, found.mask

    # One camera after another keeps its state in the cache. On a GPU, use jax.vmap instead.
    return lax.map(one_camera, (states, clips, starting))


def shared(local):
    """This machine's cameras, as its share of an array over all of them."""
    return jax.make_array_from_process_local_data(NamedSharding(mesh, by_camera), local)


def own(array):
    return np.concatenate([shard.data for shard in array.addressable_shards])


count = CAMERAS_A_DEVICE * jax.local_device_count()
cameras = jax.process_index() * count + np.arange(count)
videos = np.stack(
    [list(scenes.traffic(LENGTH, size=(48, 64), clean=40, seed=int(c)).frames()) for c in cameras]
)
first_frames = 10 * (cameras % 3)

states, masks = init_all(shared(videos[:, 0])), []
for time in range(0, LENGTH, 10):
    clips, starting = shared(videos[:, time : time + 10]), shared(first_frames == time)
    states, found = scan_all(states, clips, starting)
    masks.append(own(found))
masks = np.concatenate(masks, 1)

for camera, video, first, together in zip(cameras, videos, first_frames, masks, strict=True):
    alone = jnp.stack([found.mask for found in jaxbg.stream(detector, video[first:])])
    same = np.array_equal(together[first:], alone)
    print(f"camera {camera}: {alone.sum()} foreground pixels; the same when run alone: {same}")
