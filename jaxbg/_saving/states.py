"""A detector and its state in one versioned .npz, from which a run goes on exactly."""

import json
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import replacing
from jaxbg._driver.detector import Detector, State, init
from jaxbg._saving import migrations
from jaxbg._saving.archives import naming_file, read_arrays
from jaxbg._saving.description import decode, encode

FORMAT = "jaxbg state"


def save(path: str | Path, detector: Detector, state: State) -> None:
    """Write a detector and its state. An earlier file there stays whole until the new one is.

    Args:
        path: the file, by custom a `.npz`.
        detector: the detector that made the state.
        state: its state, for one camera or batched over several.
    """
    description, maps = encode(detector)
    header = migrations.header(FORMAT, description)
    arrays = {"header": np.array(json.dumps(header).encode()), **maps}
    for place, leaf in jax.tree.leaves_with_path(state):
        arrays[_name(place)] = np.asarray(jax.random.key_data(leaf) if _is_key(leaf) else leaf)
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, **arrays)


def load(path: str | Path) -> tuple[Detector, State]:
    """Read what `save` wrote in any release. Import any class of your own in it first.

    Args:
        path: the state file.

    Returns:
        The `Detector` and the `State`.
    """
    path = Path(path)
    with naming_file(path):
        arrays = read_arrays(path)
        try:
            header = json.loads(arrays["header"].item())
        except (KeyError, TypeError, ValueError):
            raise JaxbgError(f"not a {FORMAT} file") from None
        description, arrays = migrations.upgraded(header, FORMAT, arrays)
        detector = decode(description, arrays)
        return detector, _state(detector, arrays)


def _state(detector: Detector, arrays: dict[str, np.ndarray]) -> State:
    """The file holds only arrays; the detector says how they nest and what shapes they have."""

    def stored(name: str) -> np.ndarray:
        if name not in arrays:
            raise JaxbgError(f"{name} is missing")
        return arrays[name]

    def restored(place: Any, like: Any) -> jax.Array:
        name = _name(place)
        expected = jax.eval_shape(jax.random.key_data, like) if _is_key(like) else like
        array, shape = stored(name), cameras + expected.shape
        if array.dtype == f"V{expected.dtype.itemsize}":  # NumPy has no name for bfloat16.
            array = array.view(expected.dtype)
        if (array.shape, array.dtype) != (shape, expected.dtype):
            raise JaxbgError(f"{name} is {array.dtype} {array.shape}, not {expected.dtype} {shape}")
        if _is_key(like):
            return jax.random.wrap_key_data(jnp.asarray(array), dtype=like.dtype)
        return jnp.asarray(array)

    cameras = stored("state/count").shape
    frame = jax.ShapeDtypeStruct(stored("state/extent").shape[-3:], jnp.uint8)
    return jax.tree.map_with_path(restored, jax.eval_shape(init, detector, frame))


def _name(place: Any) -> str:
    return "state/" + jax.tree_util.keystr(place, simple=True, separator="/")


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
