"""Pictures of a detector's errors and curves."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from jaxbg.evaluation.curves import Curves
from jaxbg.evaluation.labels import classes

REJECTION = (0, 0, 0)
HIT = (255, 255, 255)
FALSE_ALARM = (230, 97, 1)
MISS = (50, 136, 255)
UNSCORED = (90, 90, 90)

# Indexed by the class (unscored, background, foreground) and then by the mask.
_COLOURS = np.array([[UNSCORED, UNSCORED], [REJECTION, FALSE_ALARM], [MISS, HIT]], np.uint8)


def error_picture(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Draw hits white, false alarms orange, misses blue and unscored pixels grey.

    Args:
        mask: a boolean mask.
        truth: booleans or CDnet's labels.

    Returns:
        An 8-bit RGB picture.
    """
    foreground, background = classes(truth, mask.shape)
    return _COLOURS[2 * foreground + background, mask.astype(np.uint8)]


def curves_figure(curves: Mapping[str, Curves], title: str = "") -> Figure:
    """Plot ROC and precision-recall curves side by side.

    Args:
        curves: the curves by the name of their line.
        title: the figure's title.

    Returns:
        A Matplotlib figure.
    """
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    roc, precision_recall = figure.subplots(1, 2)
    for curve in curves.values():
        roc.plot(curve.false_positive_rate, curve.recall)
        precision_recall.plot(curve.recall, curve.precision, drawstyle="steps-pre")
    roc.set_xscale("symlog", linthresh=1e-5)
    roc.set(xlabel="False-positive rate", ylabel="Recall")
    precision_recall.set(xlabel="Recall", ylabel="Precision")
    for axes, labels in [
        (roc, [f"{name} (area {c.roc_area:.3f})" for name, c in curves.items()]),
        (
            precision_recall,
            [f"{name} (area {c.average_precision:.3f})" for name, c in curves.items()],
        ),
    ]:
        axes.set(xlim=(0, 1), ylim=(0, 1.01))
        axes.grid(alpha=0.3)
        # Names are the user's own text, in which a "$" does not start a formula.
        for text in axes.legend(axes.lines, labels).get_texts():
            text.set_parse_math(False)
    figure.suptitle(title, parse_math=False)
    return figure
