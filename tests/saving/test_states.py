import signal
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbg
from jaxbg import JaxbgError, presets
from jaxbg.models.base import Model
from tests.io.footage import crossing
from tests.saving.test_migrations import FORMAT_1

pytestmark = pytest.mark.usefixtures("quick_compilation")
KEPT = FORMAT_1 / "fast.npz"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.npz"


class Dithered(Model):
    """A user's model, whose state has the two kinds of array that NumPy cannot name."""

    rate: float = jaxbg.setting(0.1, "how fast it learns")

    def init(self, measurement):
        level = jax.tree.leaves(measurement)[0].astype(jnp.bfloat16)
        return {"level": level, "key": jax.random.key(7)}

    def score(self, state, measurement):
        return jnp.sum(state["level"])

    def update(self, state, measurement, learn, tick):
        return state


def test_a_users_model_with_maps_and_many_cameras_comes_back(path):
    frames = crossing(2, visits=[], size=(8, 6))
    detector = presets.named("constant_intensity").replace(model=Dithered(np.eye(6, 8)))
    state = jax.vmap(jaxbg.init, (None, 0))(detector, frames)
    jaxbg.save(path, detector, state)
    loaded = jaxbg.load(path)
    assert jax.tree.structure(loaded) == jax.tree.structure((detector, state))
    for ours, theirs in zip(*map(jax.tree.leaves, [loaded, (detector, state)]), strict=True):
        assert ours.dtype == theirs.dtype
        assert jnp.all(ours == theirs)


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
def test_a_kill_during_a_save_leaves_the_earlier_file(path):
    path.write_bytes(KEPT.read_bytes())
    program = f"""
import os, numpy, jaxbg
def dying(file, **arrays):
    file.write(b"PK half a file"); file.flush(); os.kill(os.getpid(), 9)
numpy.savez = dying
jaxbg.save({str(path)!r}, *jaxbg.load({str(path)!r}))
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert jaxbg.load(path)[1].count == 60


def rewritten(path, **changes):
    with np.load(KEPT) as archive:
        arrays = {**archive, **changes}
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


SPOILT = {
    "empty": (lambda path, data: path.touch(), "damaged"),
    "cut": (lambda path, data: path.write_bytes(data[:-100]), "damaged"),
    "one bit": (lambda path, data: path.write_bytes(flipped(data, len(data) // 2)), "damaged"),
    "foreign": (lambda path, data: np.savez(path, weights=np.ones(3)), "not a jaxbg state"),
    "pickle": (lambda path, data: rewritten(path, header=np.array({}, object)), "damaged"),
    "newer": (
        lambda path, data: rewritten(path, header='{"format": "jaxbg state", "version": 9}'),
        "'version' is 9",
    ),
    "array lost": (lambda path, data: rewritten(path, **{"state/history/0": None}), "is missing"),
    "array reshaped": (
        lambda path, data: rewritten(path, **{"state/history/0": np.ones(3)}),
        "state/history/0 is float64",
    ),
    "absent": (lambda path, data: None, "No such file"),
}


@pytest.mark.parametrize("how", SPOILT)
def test_a_bad_file_gets_a_clear_error(how, path):
    spoil, message = SPOILT[how]
    spoil(path, KEPT.read_bytes())
    with pytest.raises(JaxbgError, match=rf"state\.npz: .*{message}"):
        jaxbg.load(path)
