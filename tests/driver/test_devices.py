"""Many cameras, many settings, many devices, and accelerators."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxbg
from jaxbg.presets import PRESETS
from tests.small import jit, video

pytestmark = pytest.mark.usefixtures("quick_compilation")

EXAMPLE = Path(__file__).parents[2] / "examples/many_cameras.py"


def masks(detector, frames):
    return jaxbg.scan(detector, jaxbg.init(detector, frames[0]), frames)[1].mask


@pytest.mark.slow
def test_sixteen_cameras_under_vmap_give_the_masks_of_each_alone():
    detector, cameras = jaxbg.presets.fast(), np.stack([video(seed=seed) for seed in range(16)])
    together = jit(jax.vmap(masks, (None, 0)))(detector, cameras)
    np.testing.assert_array_equal(together, [masks(detector, frames) for frames in cameras])
    assert together.any((1, 2, 3)).all()


def test_a_sweep_of_settings_under_vmap():
    def at(base):
        return masks(jaxbg.replace(jaxbg.presets.fast(), {"threshold.base": base}), video())

    bases = np.float32([1, 4, 30])
    swept = jit(jax.vmap(at))(bases)
    np.testing.assert_array_equal(swept, [at(base) for base in bases])
    assert (np.diff(swept.sum((1, 2, 3))) < 0).all()


@pytest.mark.slow
@pytest.mark.slow
def test_cameras_shard_over_two_processes_of_two_devices():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    flags = ["--xla_backend_optimization_level=0"]
    environment["XLA_FLAGS"] = " ".join(flags)
    commands = [[sys.executable, EXAMPLE, address, "2", rank] for rank in "01"]
    processes = [
        subprocess.Popen(c, env=environment, stdout=subprocess.PIPE, text=True) for c in commands
    ]
    try:
        output = "".join(process.communicate(timeout=300)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    rows = re.findall(r"camera (\d): (\d+) .* (True|False)", output)
    assert [(int(camera), same) for camera, _, same in rows] == [(i, "True") for i in range(8)]
    assert sum(int(pixels) for _, pixels, _ in rows) > 0


@pytest.fixture(scope="module")
def as_if_on_a_gpu():
    # Traces made for one backend must not be reused for the other.
    jax.clear_caches()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jax, "default_backend", lambda: "gpu")
        yield
    jax.clear_caches()


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_lowers_for_cuda_at_full_precision(as_if_on_a_gpu, name):
    detector, frames = PRESETS[name](), video(2)
    state = jax.eval_shape(jaxbg.init, detector, frames[0])
    exported = jax.export.export(jax.jit(jaxbg.scan), platforms=["cuda"])(detector, state, frames)
    assert exported.platforms == ("cuda",)
    # A GPU rounds the factors of a product to 10 bits, unless it is told not to.
    assert not rounded_products(exported.mlir_module())


def rounded_products(module):
    lines = re.findall(r"stablehlo\.(?:dot_general|convolution).*", module)
    return [line for line in lines if "HIGHEST" not in line]


def test_the_one_matrix_product_of_a_batch_estimate_is_at_full_precision():
    pictures = (np.zeros((4, 1, 8, 8), np.float32),) * 2
    module = jax.jit(jaxbg.models.Subspace().fit).lower(pictures).as_text()
    assert "dot_general" in module and not rounded_products(module)
    assert rounded_products(jax.jit(jax.numpy.dot).lower(np.eye(2), np.eye(2)).as_text())
