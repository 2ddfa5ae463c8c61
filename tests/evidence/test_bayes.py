import numpy as np
import pytest

from pulseprint.evidence.bayes import TotalConflictError, posterior


def test_two_measurements_by_hand():
    first = posterior(np.array([0.5, 0.3, 0.2]), np.log([0.1, 0.5, 0.4]))
    assert first == pytest.approx(np.array([5, 15, 8]) / 28)
    second = posterior(first, np.log([0.2, 0.2, 0.5]))
    assert second == pytest.approx([1 / 8, 3 / 8, 4 / 8])


def test_an_outlier_does_not_level_the_hypotheses():
    after = posterior(np.ones((2, 2)), np.array([[-5000, -5000 - np.log(3)], [0, -np.inf]]))
    assert after == pytest.approx(np.array([[0.75, 0.25], [1, 0]]))


def test_impossible_evidence_is_an_error():
    with pytest.raises(TotalConflictError):
        posterior(np.array([1.0, 0.0]), np.array([-np.inf, 0]))
