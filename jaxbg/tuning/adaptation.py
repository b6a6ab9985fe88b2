"""Training the network of a `Learned` clean-up a little further, on cached frames."""

from collections import deque
from collections.abc import Sequence

import jax
import numpy as np

from jaxbg._base import parts
from jaxbg._base.xla import compiled
from jaxbg._driver.detector import Detector
from jaxbg.io.images import resize_labels, size_of
from jaxbg.training import descent, examples
from jaxbg.tuning.replay import Cache
from jaxbg.tuning.selection import NETWORK

# Far below the rate of training from nothing, so that a few frames cannot undo it.
_RATE = 6e-4
# A step on crops is cheap, so this many stand for one on whole frames.
_CROP_STEPS = 4
_reading = compiled(examples.reading)


def adapted(
    detector: Detector, caches: Sequence[Cache], steps: int, random: np.random.Generator
) -> Detector:
    """The detector with its network trained for F on crops of the cached frames."""
    lessons = []
    for snapshots, truths in jax.device_get([(cache.snapshots, cache.truth) for cache in caches]):
        for i, truth in enumerate(truths):
            state, score, _, picture = jax.tree.map(lambda stack, i=i: stack[i], snapshots)
            seen = _reading(detector, state, score, picture)
            lessons += examples.labelled([seen], [resize_labels(truth, size_of(score))])
    if not lessons:
        return detector
    network = parts.settings(detector)[NETWORK].value
    networks = descent.descend(network, lessons, _CROP_STEPS * steps, _RATE, random)
    return parts.replace(detector, {NETWORK: deque(networks, 1).pop()})
