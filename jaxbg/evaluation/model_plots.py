"""Figures of what models have learnt, and of where each suits a scene."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from jaxbg.evaluation import figures
from jaxbg.evaluation.choice import Pixel, Suitability, winners

UNITS = {
    "roc_area": "area (0.5 is chance)",
    "mean_deviation": "units of the score",
    "threshold": "units of the score",
    "residual": "levels²",
    "flow": "pixels a frame",
}
"""Those of the maps in a `Suitability`."""

_TITLES = {"roc_area": "ROC area", "mean_deviation": "mean deviation"}
_ARROWS_ACROSS = 24
_PLATE = {"facecolor": "white", "linewidth": 0, "pad": 1}


def maps_figure(
    maps: Mapping[str, np.ndarray],
    title: str = "",
    columns: int = 3,
    units: Mapping[str, str] = UNITS,
) -> Figure:
    """A panel for each (H, W) map, (H, W, 2) flow field or picture. `units` label colour bars."""
    names = [_TITLES.get(name, name) for name in maps]
    figure, panels = figures.panels(names, next(iter(maps.values())).shape, title, columns, 3.2)
    for axes, (name, values) in zip(panels, maps.items(), strict=True):
        if values.ndim == 3 and values.shape[2] == 2 and name != "background":
            _draw_flow(axes, values)
        elif values.ndim == 3 or values.dtype in (bool, np.uint8) or name == "background":
            figures.draw_picture(axes, values)
        else:
            _draw_map(axes, values, units.get(name, ""))
    return figure


def winners_figure(
    results: Mapping[str, Suitability], frame: np.ndarray, pixels: Mapping[str, Pixel]
) -> Figure:
    """A frame, beside the model with the largest ROC area at each of its pixels."""
    figure, (scene, best) = figures.panels(["Frame", "Largest ROC area"], frame.shape, "", 2, 2.6)
    figures.draw_picture(scene, frame)
    colours = [figures.colour(position) for position in range(len(results))]
    best.imshow(to_rgba_array(colours)[winners(results)], interpolation="nearest")
    for label, pixel in pixels.items():
        scene.plot(*pixel, "o", color="white", markeredgecolor="black", markersize=4)
        scene.annotate(
            label, pixel, (5, 5), textcoords="offset points", size=8, bbox=_PLATE, parse_math=False
        )
    figures.legend_below(figure, [Patch(color=colour) for colour in colours], list(results))
    return figure


def places_figure(places: Mapping[str, tuple[Mapping[str, Suitability], Pixel]]) -> Figure:
    """Every model's ROC curve at named pixels, each with its own video's results (Pless Fig. 4).

    A mark is where the model's own threshold puts it.
    """
    rows = -(-len(places) // 4)
    columns, models = -(-len(places) // rows), max(len(results) for results, _ in places.values())
    figure = Figure(figsize=(3.3 * columns, rows * (3.3 + 0.19 * models)), layout="constrained")
    cells = figure.subfigures(rows, columns, squeeze=False).flat
    for cell, (label, (results, pixel)) in zip(cells, places.items(), strict=False):
        _draw_curves(cell, label, results, pixel)
    return figure


def _draw_curves(
    cell: SubFigure, title: str, results: Mapping[str, Suitability], pixel: Pixel
) -> None:
    (x, y), axes, handles, labels = pixel, cell.add_subplot(), [], []
    axes.plot((0, 1), (0, 1), color="lightgrey", linewidth=0.8)
    for position, (name, result) in enumerate(results.items()):
        curve = result.curves[pixel]
        rate, recall = curve.false_positive_rate, curve.recall
        (line,) = axes.plot(rate, recall, **figures.line_style(position))
        # These curves are of the score's negative, since background is their positive class.
        at = np.count_nonzero(curve.thresholds >= -result.maps["threshold"][y, x]) - 1
        handles.append((line, figures.mark(axes, rate[at], recall[at], position)))
        labels.append(f"{name}: area {result.area[y, x]:.3f}")
    axes.set_title(title, parse_math=False, fontsize="medium")
    axes.set(xlabel="Others taken for background", ylabel="Background taken for background")
    figures.legend_below(cell, handles, labels)


def _draw_map(axes: Axes, values: np.ndarray, unit: str) -> None:
    low, high = np.nanpercentile(values, [0.5, 99.5])
    bar = _add_colour_bar(axes, axes.imshow(values, "magma", vmin=low, vmax=high), unit)
    if low == high:  # Matplotlib makes up a range around a map that has none.
        bar.set_ticks([low])


def _draw_flow(axes: Axes, flow: np.ndarray) -> None:
    speed, gap = np.linalg.norm(flow, axis=-1), max(1, flow.shape[1] // _ARROWS_ACROSS)
    fast = max(np.percentile(speed, 99), 0.1)
    _add_colour_bar(axes, axes.imshow(speed, "Oranges", vmin=0, vmax=fast), UNITS["flow"])
    y, x = np.indices(speed.shape)[:, gap // 2 :: gap, gap // 2 :: gap]
    axes.quiver(x, y, *np.moveaxis(flow[y, x], -1, 0), angles="xy", units="xy", scale=fast / gap)


def _add_colour_bar(axes: Axes, image: AxesImage, unit: str) -> Colorbar:
    # An inset is as tall as the picture, whatever the picture's shape.
    bar = axes.figure.colorbar(image, axes.inset_axes((1.03, 0, 0.05, 1)))
    bar.set_label(unit, fontsize=8)
    bar.ax.tick_params(labelsize=8)
    return bar
