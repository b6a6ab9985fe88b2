import jax
import numpy as np

from jaxbg.thresholds import Habitual, ScoredFrame


def test_the_habitual_level_settles_at_base_plus_gain_times_the_mean():
    threshold, score = Habitual(base=3, gain=0.5, youth=0.5), np.float32([[0.2, 2, 100]])
    state = threshold.init(score.shape)
    np.testing.assert_allclose(threshold.current(state), 2)
    scored = ScoredFrame(score, np.ones(score.shape, bool), 0, None, None, None)
    state = jax.lax.fori_loop(0, 1000, lambda _, state: threshold.update(state, scored), state)
    np.testing.assert_allclose(threshold.current(state), [[3.1, 4, 3 + 0.5 * 4.5]], 1e-3)
