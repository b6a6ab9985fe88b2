"""The files that an evaluation leaves: masks for CDnet, error pictures and curves."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from jaxbg._base.files import replacing
from jaxbg.evaluation.curves import Curves
from jaxbg.evaluation.datasets import Clip
from jaxbg.evaluation.plots import curves_figure, error_picture
from jaxbg.evaluation.scoring import Result
from jaxbg.io.writing.masks import write_png

_CURVE_COLUMNS = ("thresholds", "recall", "false_positive_rate", "precision", "f_measure")


def saving_pictures(results: Iterable[Result], clip: Clip, folder: Path) -> Iterator[Result]:
    """Pass results on, writing each one's errors, and its mask if a detector has just made it."""
    for result in results:
        number = f"{clip.numbers[result.frame]:06d}"
        if result.margin is not None:
            write_png(folder / "results" / clip.title / f"bin{number}.png", result.mask)
        if result.truth is not None:
            errors = error_picture(result.mask, result.truth)
            write_png(folder / "errors" / clip.title / f"{number}.png", errors)
        yield result


def save_curves(curves: Curves, clip: Clip, model: str, folder: Path) -> None:
    with replacing(folder / "curves" / f"{clip.title}.csv", durable=False) as file:
        table = np.column_stack([getattr(curves, column) for column in _CURVE_COLUMNS])
        np.savetxt(file, table, "%.9g", ",", header=",".join(_CURVE_COLUMNS), comments="")
    with replacing(folder / "curves" / f"{clip.title}.png", durable=False) as file:
        curves_figure({model: curves}, clip.title).savefig(file, format="png")
