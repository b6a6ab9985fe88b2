"""Objects found and false blobs, beside OpenCV, on the footage in $JAXBG_DATA.

    python -m tests.benchmarks.objects [PRESET OR PEER...]
    python -m tests.benchmarks.objects smallest       the share of frames that show a small figure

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
from tests.presets.test_complaints import yard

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
    pictures = (
        cv2.cvtColor(f, cv2.COLOR_RGB2BGR if f.ndim == 3 else cv2.COLOR_GRAY2BGR) for f in frames
    )
    marks = (peer.apply(picture) == 255 for picture in pictures)
    return [cv2.medianBlur(np.uint8(mask), 3) > 0 for mask in marks]


def figures(name, footage):
    """F is the mean over regions. The objects of all regions are pooled."""
    f_measures, objects = [], []
    for frames, regions in footage:
        found = masks(name, frames)
        for place, truths in regions:
            pairs = [(found[i][place], truth) for i, truth in truths.items()]
            stacks = [np.stack(each) for each in zip(*pairs, strict=True)]
            pixels = metrics.count(*stacks)
            f_measures.append(np.nan_to_num(pixels.measures().f_measure))
            objects.append(count_objects(*stacks))
    total = pooled(objects).measures()
    return {
        "F": np.mean(f_measures),
        "found": total.object_recall,
        "small": total.small_object_recall,
        "blobs": total.false_blobs_per_frame,
    }


def compared(names):
    kinds = {
        "long": lambda: whole(clips()),
        "mosaic": mosaic,
        "thermal": lambda: whole(datasets.find_clips(DATA / "harder/thermal")),
        "motorway": motorway,
    }
    for kind, make in kinds.items():
        footage = make()
        yield from ({"footage": kind, "model": name} | figures(name, footage) for name in names)


def smallest():
    """Dark figures of eight heights walk over calm, noisy ground, a pixel a frame."""
    heights = [4, 5, 6, 8, 10, 12, 15, 20]
    for rows, columns in [(240, 320), (720, 1280), (1080, 1920)]:
        ground = np.uint8(ndimage.zoom(yard(1)[0], (rows / 120, columns / 160, 1), order=1))
        grain = np.random.default_rng(4).integers(0, 6, (rows + 80, columns, 1), np.uint8)
        frames, places = [ground + grain[7 * t % 80 :][:rows] for t in range(60)], {}
        for t, (lane, tall) in itertools.product(range(30, 60), enumerate(heights, 1)):
            top, left = lane * rows // 10, columns // 4 + t
            places[t, tall] = np.s_[top : top + tall, left : left + round(tall / 3)]
            frames[t][places[t, tall]] = (50, 50, 70)
        for name in ("default", "fast"):
            found = masks(name, frames)
            yield {"size": f"{columns}x{rows}", "model": name} | {
                tall: np.mean([found[t][places[t, tall]].mean() >= 0.3 for t in range(35, 60)])
                for tall in heights
            }


if __name__ == "__main__":
    names = sys.argv[1:] or ["default", "fast", *PEERS]
    print(
        tabulate(smallest() if names == ["smallest"] else compared(names), "keys", floatfmt=".3f")
    )
