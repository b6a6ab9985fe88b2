import numpy as np
import pytest

from jaxbg import JaxbgError
from jaxbg.evaluation import figures, metrics, model_plots, plots
from jaxbg.evaluation.choice import Suitability
from jaxbg.evaluation.curves import ScoreHistogram

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random((40, 50)) < 0.3
# Whole numbers, so that the histogram's thresholds are exact.
SCORES = np.round(10 * (RANDOM.normal(size=TRUTH.shape) + 2 * TRUTH))


def curves():
    return ScoreHistogram.empty().add(SCORES, TRUTH).curves()


def assert_legends_are_whole_and_clear(figure, legends):
    figure.draw_without_rendering()
    assert legends
    for box in (legend.get_window_extent() for legend in legends):
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
        assert not any(box.overlaps(axes.get_tightbbox()) for axes in figure.axes)


@pytest.mark.parametrize("rate", [0, 1e-3, 0.1, 1])
def test_recall_at_a_rate_is_the_best_that_a_threshold_gives(rate):
    allowed = [t for t in np.unique(SCORES) if (SCORES[~TRUTH] >= t).mean() <= rate]
    assert curves().recall_at(rate) == (SCORES[TRUTH] >= min(allowed)).mean()


def test_many_curves_have_their_operating_points_and_a_legend_that_covers_none():
    names = [
        f"model {number} $x_$ (Fixed, CoarseSmoothing, CoarseSelective)" for number in range(17)
    ]
    point = metrics.count([SCORES > 10], [TRUTH]).measures()
    figure = plots.curves_figure(dict.fromkeys(names, curves()), "", dict.fromkeys(names, point))
    assert_legends_are_whole_and_clear(figure, figure.legends)
    line, mark = figure.axes[0].lines[:2]
    assert mark.get_xydata().tolist() == [[point.false_positive_rate, point.recall]]
    assert mark.get_xydata()[0].tolist() in line.get_xydata().tolist()


def test_a_pixels_mark_is_where_its_threshold_puts_it():
    own = ScoreHistogram.empty().add(-SCORES, ~TRUTH).curves()
    result = Suitability(np.ones((1, 1)), {(0, 0): own}, {"threshold": np.full((1, 1), 10.5)})
    figure = model_plots.places_figure({"here": ({"model": result}, (0, 0))})
    assert_legends_are_whole_and_clear(figure, figure.subfigs[0].legends)
    expected = [(SCORES[kind] < 10.5).mean() for kind in (TRUTH, ~TRUTH)]
    assert figure.axes[0].lines[-1].get_xydata().tolist() == [expected]


def test_colour_bars_have_units():
    maps = {"residual": SCORES, "flow": np.dstack([SCORES] * 2), "threshold": 0 * SCORES}
    units = [axes.child_axes[0].get_ylabel() for axes in model_plots.maps_figure(maps).axes]
    assert units == ["levels²", "pixels a frame", "units of the score"]


def test_a_frame_of_narrow_range_is_shown_beside_its_truth(tmp_path):
    figure = plots.errors_figure(np.uint16(7800 + SCORES), TRUTH, {"model": SCORES > 10})
    frame, truth, _ = (axes.images[0].get_array() for axes in figure.axes)
    assert (frame.min(), frame.max()) == (0, 1)
    np.testing.assert_array_equal(truth[..., 0], TRUTH)
    with pytest.raises(JaxbgError, match="cannot be saved as 'doc'"):
        figures.save_figure(tmp_path / "errors.doc", figure)
