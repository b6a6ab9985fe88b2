import jax
import numpy as np

from jaxbg.cleanup import Grouping


def test_grouping_fills_weak_holes_drops_specks_and_distrusts_flicker():
    grouping, apply = Grouping(), jax.jit(Grouping.apply)
    margin = np.full((64, 96), -3, np.float32)
    margin[10:50, 10:50], margin[28:34, 28:34], margin[5:7, 80:82] = 5, -0.5, 5
    margin[30:42, 70:82] = 0.3
    state = grouping.init(margin.shape)
    calm = apply(grouping, state, margin)[1]
    assert (calm[14:46, 14:46] > 0).all() and calm[6, 81] < 0 < calm[36, 76]
    assert apply(grouping.replace(fill=0), state, margin)[1][31, 31] < calm[31, 31]
    for t in range(100):
        state, _ = apply(grouping, state, np.full_like(margin, (-1) ** t))
    assert apply(grouping, state, margin)[1][36, 76] < 0
