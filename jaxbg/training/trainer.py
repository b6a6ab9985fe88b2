"""The recipe: generated scenes first, and then the clips as well.

A network's masks decide what is learnt, and so what it reads later. It therefore trains on
episodes that it ran itself, where it meets the results of its own mistakes.
"""

import dataclasses
import functools
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import numpy as np

from jaxbg import presets
from jaxbg._base import parts
from jaxbg._base.errors import JaxbgError
from jaxbg._driver.detector import Detector
from jaxbg.cleanup import clues, unet
from jaxbg.evaluation.datasets import Clip
from jaxbg.training.descent import descend
from jaxbg.training.episodes import Episode, Source, episode, stark_episode
from jaxbg.training.examples import Example, gather, led_by_default

# Generated episodes and steps, first with `default`'s masks in the loop and then with its own.
_FIRST, _SECOND = (400, 4_000), (800, 14_000)
# Episodes of plain shapes on flat ground.
_STARK = 300
# The labelled frames of a clip that earn one episode, and the least and most episodes of a clip.
_FRAMES_AN_EPISODE, _EPISODES = 3, (8, 90)
_LAST_STEPS, _RATE, _LAST_RATE = 16_000, 4e-3, 2.5e-3
# Each example from a clip counts this many times.
_REAL_WEIGHT = 4

# Wraps each long loop, given as its items, what it does and its length, as `tqdm` would.
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]


@dataclasses.dataclass(frozen=True)
class Trainer:
    """`effort` scales the numbers of episodes and steps."""

    seed: int = 0
    effort: float = 1.0
    progress: Progress = lambda items, activity, count: items

    def __post_init__(self) -> None:
        if self.seed < 0 or not 0 < self.effort < math.inf:
            raise JaxbgError("the seed must not be negative, and the effort must be above 0")

    def train(self, clips: Sequence[Clip]) -> unet.Network:
        """Weights for `accurate`, from nothing."""
        for clip in clips:
            # Each clip is read now only to find its faults before the long first stage. It is read
            # again for its lessons, because keeping every clip's frames would take gigabytes.
            Source(clip, presets.default().factor)
        network, generated = self.grounding()
        real = [self.lessons(network, clip, number) for number, clip in enumerate(clips)]
        return self.finished(network, generated, real)

    def grounding(self) -> tuple[unet.Network, list[Example]]:
        """A network that has seen no real footage, and generated examples."""
        network = unet.untrained(clues.COUNT, np.random.default_rng(self.seed))
        examples: list[Example] = []
        for stage, (episodes, steps) in enumerate((_FIRST, _SECOND)):
            detector = _unaided(network) if stage else led_by_default()
            examples += self._gathered(detector, (0, stage), episodes, "generated scenes")
            network = self._descended(network, examples, steps, _RATE)
        return network, examples + self.stark(network)

    def stark(self, network: unet.Network) -> list[Example]:
        """Examples so simple that a network which has seen only hard ones doubts them."""
        return self._gathered(_unaided(network), (0, 2), _STARK, "stark scenes", stark_episode)

    def lessons(self, network: unet.Network, clip: Clip, number: int) -> list[Example]:
        """The examples from one clip. Nothing of any other clip is in them."""
        detectors = led_by_default(), _unaided(network)
        draw = functools.partial(episode, source=Source(clip, detectors[0].factor))
        half = np.clip(len(clip.truth) / _FRAMES_AN_EPISODE, *_EPISODES) / 2
        return [
            example
            for stage, detector in enumerate(detectors)
            for example in self._gathered(detector, (1 + number, stage), half, clip.title, draw)
        ]

    def finished(
        self, network: unet.Network, generated: list[Example], real: Iterable[list[Example]]
    ) -> unet.Network:
        """The network after the last stage, on the generated examples and each clip's lessons."""
        examples = generated + _REAL_WEIGHT * list(itertools.chain(*real))
        return self._descended(network, examples, _LAST_STEPS, _LAST_RATE)

    def _gathered(
        self,
        detector: Detector,
        key: tuple[int, int],
        episodes: float,
        name: str,
        draw: Callable[[tuple[int, ...]], Episode] = episode,
    ) -> list[Example]:
        seeds = [(self.seed, *key, i) for i in range(math.ceil(self.effort * episodes))]
        runs = self.progress(gather(detector, seeds, draw), f"watching {name}", len(seeds))
        return list(itertools.chain(*runs))

    def _descended(
        self, network: unet.Network, examples: list[Example], steps: int, rate: float
    ) -> unet.Network:
        steps, random = math.ceil(self.effort * steps), np.random.default_rng([self.seed, steps])
        descent = self.progress(descend(network, examples, steps, rate, random), "training", steps)
        return as_stored(deque(descent, 1).pop(), np.float32)


def _unaided(network: unet.Network) -> Detector:
    """A detector where nothing covers for the network's mistakes: what it misses is learnt."""
    aids = dict.fromkeys(("cleanup.bias", "cleanup.trust", "cleanup.wariness"), 0)
    return parts.replace(with_network(network), aids | {"admission.sure": 0.05})


def as_stored(network: unet.Network, dtype: Any = np.float16) -> unet.Network:
    """Weights are shipped in half precision, which halves the file and hardly changes a mask."""
    return jax.tree.map(lambda array: np.asarray(array, np.float16).astype(dtype), network)


def with_network(network: unet.Network) -> Detector:
    return parts.replace(presets.accurate(), {"cleanup.network": network})
