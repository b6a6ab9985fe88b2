"""Names for jaxbg's pytree nodes, without which `jax.export` cannot serialise a function."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import jax

_definitions: Counter[str] = Counter()


def exportable[Kind: type](named_tuple: Kind) -> Kind:
    """A decorator for each named tuple that a state or a result holds."""
    jax.export.register_namedtuple_serialization(named_tuple, serialized_name=_name(named_tuple))
    return named_tuple


def register_node(kind: type, encode: Callable[[Any], Any], decode: Callable[[Any], Any]) -> None:
    """`encode` turns what is static in a node into plain values for JSON."""
    jax.export.register_pytree_node_serialization(
        kind,
        serialized_name=_name(kind),
        serialize_auxdata=lambda static: json.dumps(encode(static)).encode(),
        deserialize_auxdata=lambda text: decode(json.loads(text)),
    )


def _name(kind: type) -> str:
    """JAX refuses a name twice, and a notebook may define one class many times."""
    name = f"{kind.__module__}.{kind.__qualname__}"
    _definitions[name] += 1
    return name if _definitions[name] == 1 else f"{name}#{_definitions[name]}"
