"""Which settings are tuned, and by which route each reaches the margin."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp

from jaxbg._base import parts
from jaxbg._base.errors import JaxbgError, suggest
from jaxbg._base.per_pixel import map_planes
from jaxbg._driver.detector import Detector, State
from jaxbg._driver.stages import Observation, absorb, decide, observe
from jaxbg._driver.stepping import init
from jaxbg.cleanup import Learned

LEVELS = ("threshold.level", "threshold.offset", "threshold.base")
NETWORK = "cleanup.network"
_ANY_FRAME = jax.ShapeDtypeStruct((32, 32, 3), jnp.uint8)


def float_settings(detector: Detector) -> list[str]:
    """The settings that have a gradient, other than fields of weights.

    Args:
        detector: any detector.

    Returns:
        Their dotted paths.
    """
    entries = parts.settings(detector).items()
    return [path for path, (value, spec) in entries if spec.kind == "setting" and value is not None]


def direct_settings(detector: Detector) -> list[str]:
    """The settings that turn a given score into a margin: levels and clean-up strengths.

    They are the cheap ones to tune, because scores can be cached while they change.

    Args:
        detector: any detector.

    Returns:
        Their dotted paths.
    """
    plain, state, observation = _examples(detector)
    return _read_by(decide, plain, state, observation.score, observation.picture)


def scoring_settings(detector: Detector) -> list[str]:
    """The settings that change a frame's score, and reach what is learnt only through that."""
    plain, state, observation = _examples(detector)
    learn = jax.ShapeDtypeStruct((), bool)
    others = _read_by(absorb, plain, state, observation, observation.score, learn)
    scoring = _read_by(observe, plain, state, _ANY_FRAME)
    return [path for path in scoring if path.startswith("model.") and path not in others]


def _examples(detector: Detector) -> tuple[Detector, State, Observation]:
    # Maps are tied to one frame size, and which settings are read is not.
    plain = map_planes(jnp.mean, detector)
    state = jax.eval_shape(init, plain, _ANY_FRAME)
    return plain, state, jax.eval_shape(observe, plain, state, _ANY_FRAME)


def _read_by(stage: Callable[..., Any], detector: Detector, *arguments: Any) -> list[str]:
    # An exported program lists the arguments that it reads, in the order of their leaves.
    read = jax.export.export(jax.jit(stage))(detector, *arguments).module_kept_var_idx
    paths = [
        jax.tree_util.keystr(path, simple=True, separator=".")
        for index, (path, _) in enumerate(jax.tree.leaves_with_path(detector))
        if index in read
    ]
    floats = float_settings(detector)
    return [path for path in paths if path in floats]


def usual(detector: Detector) -> list[str]:
    """The default choice. Of inner parts' settings, it leaves out those that cost a run each."""
    if networks := _adaptable(detector):
        # The network can make up for the other settings, and was trained with them as they are.
        return [*networks, "cleanup.bias", "cleanup.trust", "cleanup.wariness"]
    own = filter(re.compile(r"(features|model|admission)\.\w+").fullmatch, float_settings(detector))
    return list(dict.fromkeys([*direct_settings(detector), *scoring_settings(detector), *own]))


def level_setting(detector: Detector) -> str:
    """The setting that raises or lowers the whole threshold."""
    for path in LEVELS:
        if path in float_settings(detector):
            return path
    raise JaxbgError(f"{type(detector.threshold).__name__} has no `level`, `offset` or `base`")


def weight_fields(detector: Detector) -> list[str]:
    return [
        path for path, entry in parts.settings(detector).items() if entry.spec.kind == "weights"
    ]


def _adaptable(detector: Detector) -> list[str]:
    """The weights that `tune` can train. It needs `Learned`'s clues, on the truth's own pixels."""
    return [NETWORK] if isinstance(detector.cleanup, Learned) and not detector.moving else []


def expand(detector: Detector, names: str | Iterable[str], weights: bool = False) -> list[str]:
    """Full paths. The name of a part, such as "cleanup", stands for all of its float settings.

    It also stands for the part's weights: all of them with `weights`, or else those that `tune`
    can train.
    """
    known = float_settings(detector) + (weight_fields if weights else _adaptable)(detector)
    chosen = []
    for name in [names] if isinstance(names, str) else names:
        matches = [path for path in known if f"{path}.".startswith(f"{name}.")]
        if not matches and name == NETWORK and isinstance(detector.cleanup, Learned):
            raise JaxbgError(
                f"'{name}' cannot be tuned for a `moving` detector, whose clues lie on its canvas "
                "and not on the labelled frames: tune it with moving=False on a still view"
            )
        if not matches and name in weight_fields(detector):
            raise JaxbgError(f"'{name}' holds weights: train them in an optax loop of your own")
        if not matches and name in parts.settings(detector):
            raise JaxbgError(f"'{name}' has no gradient: it is a size, a name, a flag or unset")
        if not matches:
            raise JaxbgError(f"no setting '{name}' to tune: {suggest(name, known)}")
        chosen += matches
    return list(dict.fromkeys(chosen))
