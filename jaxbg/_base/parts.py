"""Settings as frozen pytrees, checked when they are made and changed by dotted path."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np

from jaxbg._base import exporting
from jaxbg._base.errors import JaxbgError, suggest
from jaxbg._base.weights import Weights

# Given as a number or an (H, W) map, and held as a float32 array.
type Setting = Any


class Spec(NamedTuple):
    """What a field means and which values it takes. Both bounds are allowed values."""

    description: str
    low: float
    high: float
    kind: Literal["setting", "static", "weights"]
    choices: tuple[str, ...] = ()

    @property
    def is_static(self) -> bool:
        return self.kind == "static"


class Entry(NamedTuple):
    """One row of `settings`."""

    value: Any
    spec: Spec


def setting(
    default: float | None, description: str, *, low: float = -math.inf, high: float = math.inf
) -> Any:
    """Declare a field of a `Part` that is a float32 leaf: a scalar or a per-pixel map.

    It has a gradient, and changing it never recompiles.

    Args:
        default: its value if none is given. None makes the setting optional.
        description: what it means, as `jaxbg models` shows it.
        low: the least value allowed.
        high: the greatest value allowed.

    Returns:
        A dataclass field.
    """
    return dataclasses.field(
        default=default, metadata={"spec": Spec(description, low, high, "setting")}
    )


def static(
    default: Any,
    description: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
) -> Any:
    """Declare a field of a `Part` that is a size, seed, flag or name, or a tuple of them.

    Changing it compiles a new program.

    Args:
        default: its value if none is given, which also fixes its type. An empty tuple stands for
            any number of floats.
        description: what it means, as `jaxbg models` shows it.
        low: the least value allowed.
        high: the greatest value allowed.
        choices: the names allowed.

    Returns:
        A dataclass field.
    """
    spec = Spec(description, low, high, "static", choices)
    return dataclasses.field(default=default, metadata={"spec": spec})


def weights(default: Any, description: str) -> Any:
    """Declare a field of a `Part` that holds any pytree of weights, such as an Equinox module.

    Its arrays and floats are leaves, which have gradients and are shared by all pixels. Anything
    else in it, such as an activation function, is static.

    Args:
        default: its value if none is given, or a function without arguments that makes it.
        description: what it means, as `jaxbg models` shows it.

    Returns:
        A dataclass field.
    """
    is_maker = callable(default) and jax.tree_util.all_leaves([default])
    return dataclasses.field(
        default_factory=default if is_maker else lambda: default,
        metadata={"spec": Spec(description, -math.inf, math.inf, "weights")},
    )


class _HeldWeights:
    """A part keeps a field's `Weights`, and its readers get the tree that was given."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, part: Any, kind: type) -> Any:
        return self if part is None else vars(part)[self._name].tree

    def __set__(self, part: Any, tree: Any) -> None:
        vars(part)[self._name] = Weights.of(tree)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Part:
    """Subclasses are frozen dataclasses, and pytrees of their settings, weights and parts."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        fields = _fields(cls)
        fixed = [field.name for field in fields if _kind(field) == "static"]
        traced = [field.name for field in fields if field.name not in fixed]
        for field in fields:
            if _kind(field) == "weights":
                setattr(cls, field.name, _HeldWeights(field.name))

        def flatten(part: Part) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
            children = [(jax.tree_util.GetAttrKey(name), vars(part)[name]) for name in traced]
            return children, tuple(getattr(part, name) for name in fixed)

        def unflatten(statics: tuple[Any, ...], children: Any) -> Part:
            # Gradients and vmap axes take this shape too, and would fail the range checks.
            part = object.__new__(cls)
            vars(part).update(zip(fixed + traced, (*statics, *children), strict=True))
            return part

        # With register_dataclass, jit confuses classes that have the same fields.
        jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)
        exporting.register_node(cls, list, _as_tuples)

    def __post_init__(self) -> None:
        for field in _fields(self):
            value = getattr(self, field.name)
            if "spec" in field.metadata:
                object.__setattr__(self, field.name, _checked(field.name, field, value))
            elif any(isinstance(leaf, int | str) for leaf in jax.tree.leaves(value)):
                raise JaxbgError(
                    f"{type(self).__name__}.{field.name} would be traced: declare a size, flag or "
                    f'name as `{field.name} = jaxbg.static({value!r}, "what it means")`, and a '
                    "float with `jaxbg.setting`"
                )

    def replace(self, **changes: Any) -> Self:
        """A copy with some of this part's own fields changed."""
        return replace(self, changes)


def settings(part: Part) -> dict[str, Entry]:
    """Every setting below `part`, by dotted path."""
    return {
        path: Entry(value, field.metadata["spec"])
        for path, field, value in _walk(part)
        if "spec" in field.metadata
    }


def replace[PartT: Part](part: PartT, changes: Mapping[str, Any]) -> PartT:
    """Change settings, or whole parts, by their dotted paths.

    Args:
        part: a detector or any other part.
        changes: the new values by path, as in `{"threshold.base": 2.5}`.

    Returns:
        A copy with the changes, each checked against its range.
    """
    for path, value in changes.items():
        known = {name: field for name, field, _ in _walk(part)}
        if path not in known:
            raise JaxbgError(f"unknown setting '{path}': {suggest(path, settings(part))}")
        part = _with(part, path.split("."), _checked(path, known[path], value))
    return part


def _fields(part: Any) -> tuple[dataclasses.Field, ...]:
    return dataclasses.fields(part)


def _kind(field: dataclasses.Field) -> str | None:
    return field.metadata["spec"].kind if "spec" in field.metadata else None


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _walk(part: Part, prefix: str = "") -> Iterator[tuple[str, dataclasses.Field, Any]]:
    for field in _fields(part):
        value = getattr(part, field.name)
        yield prefix + field.name, field, value
        if isinstance(value, Part):
            yield from _walk(value, f"{prefix}{field.name}.")


def _with(part: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    changed = _with(getattr(part, name), rest, value) if rest else value
    return dataclasses.replace(part, **{name: changed})


def _checked(path: str, field: dataclasses.Field, value: Any) -> Any:
    spec: Spec | None = field.metadata.get("spec")
    if spec is None:
        if not isinstance(value, Part):
            raise JaxbgError(f"'{path}' is a part, not a setting: set one of {path}.NAME")
        return value
    if value is None and field.default is None:
        return None
    if spec.kind == "weights":
        return _checked_weights(path, value)
    if not spec.is_static:
        return _checked_leaf(path, spec, value)
    if not isinstance(field.default, tuple):
        # An optional static is a size.
        return _checked_static(path, spec, 0 if field.default is None else field.default, value)
    values = value if isinstance(value, list | tuple) else [value]
    if not field.default:
        return tuple(_checked_static(path, spec, 0.0, item) for item in values)
    if not values:
        raise JaxbgError(f"{path} needs at least one value")
    return tuple(_checked_static(path, spec, field.default[0], item) for item in values)


def _checked_leaf(path: str, spec: Spec, value: Any) -> jax.Array:
    if not isinstance(value, jax.core.Tracer):
        numbers = np.array(value)
        if numbers.dtype.kind not in "fiu":
            raise JaxbgError(f"{path} must be a number, not {value!r}")
        _check_range(path, spec, numbers.astype(np.float32))
        # JAX would go on sharing the caller's own array.
        value = value if isinstance(value, jax.Array) else numbers
    return jnp.asarray(value, jnp.float32)


def _checked_weights(path: str, tree: Any) -> Any:
    if isinstance(tree, int | str):
        raise JaxbgError(f"{path} must be a pytree of arrays, not {tree!r}")
    for array in Weights.of(tree).arrays:
        is_known = not isinstance(array, jax.core.Tracer)
        if is_known and jnp.issubdtype(array.dtype, jnp.floating) and np.isnan(array).any():
            raise JaxbgError(f"{path} must not hold NaN")
    return tree


def _checked_static(path: str, spec: Spec, like: Any, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if type(like) is float and type(value) is int:
        value = float(value)
    if type(value) is not type(like):
        kinds = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}
        raise JaxbgError(f"{path} must be {kinds.get(type(like), type(like))}, not {value!r}")
    if spec.choices and value not in spec.choices:
        raise JaxbgError(f"{path} cannot be '{value}': {suggest(value, spec.choices)}")
    if type(value) in (int, float):
        _check_range(path, spec, np.asarray(value, float))
    return value


def _check_range(path: str, spec: Spec, numbers: np.ndarray) -> None:
    wrong = numbers[~(np.isfinite(numbers) & (numbers >= spec.low) & (numbers <= spec.high))]
    if wrong.size:
        bounds = [
            f"at {side} {bound:g}"
            for side, bound in (("least", spec.low), ("most", spec.high))
            if math.isfinite(bound)
        ]
        raise JaxbgError(f"{path} must be {' and '.join(bounds) or 'finite'}, not {wrong[0]:g}")
