"""A detector and its state in one versioned .npz, from which a run goes on exactly."""

import json
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import replacing
from jaxbg._driver.detector import Detector, State
from jaxbg._driver.stepping import init
from jaxbg._saving import migrations
from jaxbg._saving.archives import as_stored, from_stored, is_key, naming_file, read_arrays, typed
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
        arrays[_name(place)] = as_stored(leaf)
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, **arrays)


def load(path: str | Path, like: Detector | None = None) -> tuple[Detector, State]:
    """Read what `save` wrote in any release. Import any class of your own in it first.

    Args:
        path: the state file.
        like: a detector whose modules of weights are built as the saved ones were. It is needed
            only for those that are built otherwise than their field's default.

    Returns:
        The `Detector` and the `State`.
    """
    path = Path(path)
    with naming_file(path):
        arrays = read_arrays(path)
        try:
            header = json.loads(arrays["header"].item())
        except KeyError, TypeError, ValueError:
            raise JaxbgError(f"not a {FORMAT} file") from None
        description, arrays = migrations.upgraded(header, FORMAT, arrays)
        detector = decode(description, arrays, like)
        return detector, _state(detector, arrays)


def _state(detector: Detector, arrays: dict[str, np.ndarray]) -> State:
    """The file holds only arrays; the detector says how they nest and what shapes they have."""

    def stored(name: str) -> np.ndarray:
        if name not in arrays:
            raise JaxbgError(f"{name} is missing")
        return arrays[name]

    def restored(place: Any, like: Any) -> jax.Array:
        name = _name(place)
        expected = jax.eval_shape(jax.random.key_data, like) if is_key(like.dtype) else like
        array, shape = typed(stored(name), expected.dtype), cameras + expected.shape
        if (array.shape, array.dtype) != (shape, expected.dtype):
            raise JaxbgError(f"{name} is {array.dtype} {array.shape}, not {expected.dtype} {shape}")
        return from_stored(array, like.dtype)

    cameras = stored("state/count").shape
    frame = jax.ShapeDtypeStruct(
        [stored(f"state/extent/{i}").shape[-1] for i in range(3)], jnp.uint8
    )
    return jax.tree.map_with_path(restored, jax.eval_shape(init, detector, frame))


def _name(place: Any) -> str:
    return "state/" + jax.tree_util.keystr(place, simple=True, separator="/")
