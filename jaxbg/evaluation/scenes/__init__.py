"""Generated video with exact truth.

Each function returns a seeded `Scene`, which draws a frame only when it is asked for::

    scene = scenes.ocean(seed=1)
    for frame, truth in scene: ...
    jaxbg.stream(detector, scene.frames())

They share these arguments: `length` in frames, `size` as (height, width), `clean` (the number of
frames before the first object), `objects` (False leaves them out and changes nothing else),
`noise` (the sensor's standard deviation, in levels of 255) and `seed`.
"""

from jaxbg.evaluation.scenes.chance.films import randomised
from jaxbg.evaluation.scenes.roads import junction, traffic
from jaxbg.evaluation.scenes.scene import Scene
from jaxbg.evaluation.scenes.water import camouflage, ocean
from jaxbg.evaluation.scenes.yard import light_change, patrol

__all__ = [
    "Scene",
    "camouflage",
    "junction",
    "light_change",
    "ocean",
    "patrol",
    "randomised",
    "traffic",
]
