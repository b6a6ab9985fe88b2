"""Objects found and false blobs, beside OpenCV, on the footage in $JAXBG_DATA.

    python -m tests.benchmarks.objects [PRESET OR PEER...]

OpenCV's masks lose their shadows and get a 3×3 median, which keeps small objects.
"""

import functools
import itertools
import sys

import cv2
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from tabulate import tabulate

import jaxbg
from jaxbg.evaluation import datasets, metrics
from jaxbg.evaluation.objects import count_objects, pooled
from tests.benchmarks.flagship import DATA, clips

PEERS = {
    "MOG2": cv2.createBackgroundSubtractorMOG2,
    "KNN": cv2.createBackgroundSubtractorKNN,
    "GSOC": cv2.bgsegm.createBackgroundSubtractorGSOC,
}
UNSCORED, TILE, LENGTH, WARM_UP = 85, (320, 240), 250, 50
CARRIAGEWAYS = [
    [(555, 275), (628, 275), (560, 719), (0, 719), (0, 590)],
    [(672, 275), (745, 275), (1279, 600), (1279, 719), (800, 719)],
]


def whole(chosen):
    """Each video's frames, with a list of the regions that are scored and their truths."""
    return [(list(clip.frames()), [(np.s_[:, :], dict(clip.truth))]) for clip in chosen]


def mosaic():
    """A stretch of each long clip as one tile of a 960×720 video."""
    video, tiles = np.zeros((LENGTH, 720, 960, 3), np.uint8), []
    for (y, x), clip in zip(itertools.product((0, 240, 480), (0, 320, 640)), clips(), strict=True):
        frames, place = list(clip.frames()), np.s_[y : y + 240, x : x + 320]
        start = min(max(min(clip.truth) - WARM_UP, 0), len(frames) - LENGTH)
        for i, frame in enumerate(frames[start : start + LENGTH]):
            video[i][place] = cv2.resize(frame, TILE, interpolation=cv2.INTER_AREA)
        scored = [i for i in range(WARM_UP, LENGTH) if start + i in clip.truth]
        resized = functools.partial(cv2.resize, dsize=TILE, interpolation=cv2.INTER_NEAREST)
        tiles.append((place, {i: resized(clip.truth[start + i]) for i in scored}))
    return [(video, tiles)]


def motorway():
    """Truth by computation: large, plain differences from the whole video's median, on the road."""
    frames = list(itertools.islice(jaxbg.read_frames(DATA / "videos/motorway_720p.mp4"), 576))
    empty, drawn, truths = np.int16(np.median(frames[::12], 0)), Image.new("1", (1280, 720)), {}
    for corners in CARRIAGEWAYS:
        ImageDraw.Draw(drawn).polygon(corners, 1)
    road = np.asarray(drawn)
    for i in range(100, len(frames), 4):
        difference = np.abs(frames[i] - empty).max(-1)
        plain = ndimage.grey_closing(ndimage.grey_opening(road & (difference > 45), 3), 7)
        parts = ndimage.label(plain, np.ones((3, 3)))[0]
        vehicles = plain & (np.bincount(parts.ravel()) >= 120)[parts]
        clear = ndimage.maximum_filter(road, 41) & ~ndimage.maximum_filter(difference > 12, 15)
        truths[i] = np.uint8(np.select([clear, vehicles], [0, 255], UNSCORED))
    return [(frames, [(np.s_[:, :], truths)])]


def masks(name, frames):
    if name not in PEERS:
        return [found.mask for found in jaxbg.stream(jaxbg.presets.named(name), frames)]
    peer = PEERS[name]()
    marks = (peer.apply(np.ascontiguousarray(frame[..., ::-1])) == 255 for frame in frames)
    return [cv2.medianBlur(np.uint8(mask), 3) > 0 for mask in marks]


def figures(name, footage):
    """F is the mean over regions. The objects of all regions are pooled."""
    f_measures, objects = [], []
    for frames, regions in footage:
        found = masks(name, frames)
        for place, truths in regions:
            pairs = [(found[i][place], truth) for i, truth in truths.items()]
            pixels = metrics.count(*map(np.stack, zip(*pairs, strict=True)))
            f_measures.append(np.nan_to_num(pixels.measures().f_measure))
            objects += itertools.starmap(count_objects, pairs)
    total = pooled(objects).measures()
    return {
        "F": np.mean(f_measures),
        "found": total.object_recall,
        "small": total.small_object_recall,
        "blobs": total.false_blobs_per_frame,
    }


def rows(names):
    kinds = {
        "long": lambda: whole(clips()),
        "mosaic": mosaic,
        "thermal": lambda: whole(datasets.find_clips(DATA / "harder/thermal")),
        "motorway": motorway,
    }
    for kind, make in kinds.items():
        footage = make()
        yield from ({"footage": kind, "model": name} | figures(name, footage) for name in names)


if __name__ == "__main__":
    print(tabulate(rows(sys.argv[1:] or ["default", "fast", *PEERS]), "keys", floatfmt=".3f"))
