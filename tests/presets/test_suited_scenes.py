"""With its defaults, each simple preset gives a usable mask on a scene that suits it."""

import functools

import numpy as np
import pytest

import jaxbg
from jaxbg.evaluation import metrics, scenes

SCENES = {
    "yard": functools.partial(scenes.light_change, 140, clean=60),
    "trees": functools.partial(scenes.traffic, 240, clean=150),
    "drift": functools.partial(scenes.camouflage, clean=100),
}


@functools.cache
def filmed(name):
    scene = SCENES[name]()
    return *map(np.stack, zip(*scene, strict=True)), scene.clean


@pytest.mark.parametrize(
    ("preset", "scene"),
    [
        ("known_intensity", "yard"),
        ("constant_intensity", "yard"),
        ("linear_prediction", "yard"),
        ("intensity_variance", "trees"),
        ("gaussian", "yard"),
        ("multiple_gaussians", "trees"),
        ("stauffer_grimson", "trees"),
        ("elgammal", "trees"),
        ("subspace", "trees"),
        ("kth_nearest", "trees"),
        ("abramson", "trees"),
        ("constant_flow", "drift"),
        ("multiple_flows", "drift"),
    ],
)
@pytest.mark.slow
def test_the_default_mask_is_usable(preset, scene):
    frames, truths, clean = filmed(scene)
    masks = [found.mask for found in jaxbg.stream(jaxbg.presets.named(preset), frames)]
    assert metrics.count(masks[clean:], truths[clean:]).measures().f_measure > 0.7
