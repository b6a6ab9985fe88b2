"""Any pytree of weights, held so that only its arrays are leaves and none is taken for a plane."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxbg._base import exporting
from jaxbg._base.errors import JaxbgError


class Skeleton(NamedTuple):
    """A pytree without its arrays. `others` has None for each, and leaves such as functions."""

    structure: Any
    others: tuple[Any, ...]

    def filled(self, arrays: Iterable[Any]) -> Any:
        given = iter(arrays)
        return self.structure.unflatten(next(given) if x is None else x for x in self.others)

    @property
    def names(self) -> list[str]:
        """Each array's dotted path within the tree."""
        places = jax.tree.leaves_with_path(self.structure.unflatten(range(len(self.others))))
        return [
            jax.tree_util.keystr(place, simple=True, separator=".")
            for place, index in places
            if self.others[index] is None
        ]

    def layout(self) -> Any:
        """The tree as plain values for JSON, or None if it has more than containers and arrays."""

        def plain(node: Any) -> Any:
            if type(node) in (list, tuple):
                return {type(node).__name__: [plain(child) for child in node]}
            if type(node) is dict and all(type(key) is str for key in node):
                return {"dict": {key: plain(child) for key, child in node.items()}}
            if node is not None and node is not ...:
                raise TypeError
            return "array" if node else "none"

        try:
            return plain(self.filled([...] * len(self.others)))
        except TypeError:
            return None

    @classmethod
    def from_layout(cls, layout: Any) -> Skeleton:
        def built(node: Any) -> Any:
            match node:
                case "array" | "none":
                    return 0 if node == "array" else None
                case {"dict": dict(children)}:
                    return {key: built(child) for key, child in children.items()}
                case {"list": list(children)} | {"tuple": list(children)}:
                    return (list if "list" in node else tuple)(map(built, children))
            raise JaxbgError(f"weights cannot be laid out as {node!r}")

        leaves, structure = jax.tree.flatten(built(layout))
        return cls(structure, (None,) * len(leaves))


@jax.tree_util.register_pytree_with_keys_class
class Weights:
    """Split once, because `grad` and `vmap` put things other than arrays in the arrays' places."""

    def __init__(self, skeleton: Skeleton, arrays: Iterable[Any]) -> None:
        self.skeleton, self.arrays = skeleton, tuple(arrays)

    @classmethod
    def of(cls, tree: Any) -> Weights:
        leaves, structure = jax.tree.flatten(tree)
        others = tuple(None if _is_array(leaf) else leaf for leaf in leaves)
        return cls(Skeleton(structure, others), map(_own, filter(_is_array, leaves)))

    @property
    def tree(self) -> Any:
        return self.skeleton.filled(self.arrays)

    def tree_flatten(self) -> tuple[tuple[Any, ...], Skeleton]:
        return self.arrays, self.skeleton

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], Skeleton]:
        keys = map(jax.tree_util.DictKey, self.skeleton.names)
        return list(zip(keys, self.arrays, strict=True)), self.skeleton

    @classmethod
    def tree_unflatten(cls, skeleton: Skeleton, arrays: Iterable[Any]) -> Weights:
        return cls(skeleton, arrays)


def is_weights(node: Any) -> bool:
    return isinstance(node, Weights)


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray | np.generic | float)


def _own(array: Any) -> jax.Array:
    # JAX would go on sharing the caller's own array.
    array = array if isinstance(array, jax.Array) else np.array(array)
    return jnp.asarray(array, jnp.float32 if array.dtype == np.float64 else None)


def _exported(skeleton: Skeleton) -> Any:
    if (layout := skeleton.layout()) is None:
        raise JaxbgError(
            "only weights in dicts, lists and tuples can be arguments of an exported function: "
            "close over the detector instead"
        )
    return layout


exporting.register_node(Weights, _exported, Skeleton.from_layout)
