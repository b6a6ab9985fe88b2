"""Figures of what models have learnt, and of where each suits a scene."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from jaxbg.evaluation.choice import Pixel, Suitability, winners

# The strong colours of the palette come first, then their pale partners.
_PALETTE = np.array([colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))])
_ARROWS_ACROSS = 32


def maps_figure(maps: Mapping[str, np.ndarray], title: str = "", columns: int = 3) -> Figure:
    """A panel for each (H, W) map, (H, W, 2) flow field or picture."""
    columns = min(columns, len(maps))
    rows, (height, width) = -(-len(maps) // columns), next(iter(maps.values())).shape[:2]
    size = (4.4 * columns, rows * (3.5 * min(height / width, 2) + 0.5) + 0.3)
    figure = Figure(figsize=size, layout="constrained")
    for position, (name, values) in enumerate(maps.items(), 1):
        axes = figure.add_subplot(rows, columns, position, xticks=[], yticks=[])
        axes.set_title(name.replace("_", " "), parse_math=False, fontsize="medium")
        if values.ndim == 3 and values.shape[2] == 2:
            _draw_flow(axes, values)
        elif values.ndim == 3 or values.dtype in (bool, np.uint8) or name == "background":
            _draw_picture(axes, values)
        else:
            low, high = np.percentile(values, [0.5, 99.5])
            figure.colorbar(axes.imshow(values, "magma", vmin=low, vmax=high), shrink=0.8)
    figure.suptitle(title, parse_math=False)
    return figure


def winners_figure(
    results: Mapping[str, Suitability], frame: np.ndarray, pixels: Mapping[str, Pixel]
) -> Figure:
    """A frame, beside the model with the largest ROC area at each of its pixels."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    scene, best = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
    _draw_picture(scene, frame)
    best.imshow(_PALETTE[winners(results) % len(_PALETTE)], interpolation="nearest")
    best.set_title("Largest ROC area")
    for label, pixel in pixels.items():
        scene.plot(*pixel, "r+")
        scene.annotate(label, pixel, (4, 4), textcoords="offset points", color="red")
    patches = [Patch(color=_PALETTE[i % len(_PALETTE)]) for i in range(len(results))]
    for text in figure.legend(patches, list(results), loc="outside right center").get_texts():
        text.set_parse_math(False)
    return figure


def pixel_curves_figure(results: Mapping[str, Suitability], pixels: Mapping[str, Pixel]) -> Figure:
    """Every model's ROC curve at each named pixel (Pless Fig. 4)."""
    figure = Figure(figsize=(4.4 * len(pixels), 4.4), layout="constrained")
    for position, (label, (x, y)) in enumerate(pixels.items(), 1):
        axes, names = figure.add_subplot(1, len(pixels), position, title=label), []
        for i, (name, result) in enumerate(results.items()):
            curve = result.curves[x, y]
            axes.plot(curve.false_positive_rate, curve.recall, color=_PALETTE[i % len(_PALETTE)])
            names.append(f"{name} ({result.area[y, x]:.3f})")
        axes.set(xlabel="Others taken for background", ylabel="Background taken for background")
        for text in axes.legend(axes.lines, names, loc="lower right").get_texts():
            text.set_parse_math(False)
        axes.plot((0, 1), (0, 1), ":", color="grey")
    return figure


def _draw_picture(axes: Axes, picture: np.ndarray) -> None:
    white = np.iinfo(picture.dtype).max if picture.dtype.kind == "u" else 1
    axes.imshow(np.clip(picture / white, 0, 1), "gray", vmin=0, vmax=1)


def _draw_flow(axes: Axes, flow: np.ndarray) -> None:
    speed, gap = np.linalg.norm(flow, axis=-1), max(1, flow.shape[1] // _ARROWS_ACROSS)
    fast = max(np.percentile(speed, 99), 0.1)
    axes.figure.colorbar(axes.imshow(speed, "Oranges", vmin=0, vmax=fast), shrink=0.8)
    y, x = np.indices(speed.shape)[:, gap // 2 :: gap, gap // 2 :: gap]
    axes.quiver(x, y, *np.moveaxis(flow[y, x], -1, 0), angles="xy", units="xy", scale=fast / gap)
