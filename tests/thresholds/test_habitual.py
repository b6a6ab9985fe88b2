import jax
import numpy as np

from jaxbg.thresholds import Habitual, ScoredFrame


def test_the_habitual_level_settles_at_base_plus_gain_times_the_mean():
    threshold, score = Habitual(base=3, gain=0.5, youth=0.5), np.float32([[0.2, 2, 5]])
    state = threshold.init(score.shape)
    np.testing.assert_allclose(threshold.current(state), 2)
    scored = ScoredFrame(score, np.ones(score.shape, bool), 0, None, None, None)
    state = jax.lax.fori_loop(0, 1000, lambda _, state: threshold.update(state, scored), state)
    np.testing.assert_allclose(threshold.current(state), [[3.1, 4, 5.5]], 1e-3)


def test_a_high_score_now_and_then_hardly_raises_the_level():
    threshold = Habitual(base=3, gain=1, outlier=2)

    def update(t, state):
        score = jax.numpy.where(t % 10 == 0, 25.0, 0.0)[None, None]
        return threshold.update(state, ScoredFrame(score, True, t, None, None, None))

    state = jax.lax.fori_loop(0, 1000, update, threshold.init((1, 1)))
    np.testing.assert_allclose(threshold.current(state), 3 + 2 / 9, atol=0.02)
