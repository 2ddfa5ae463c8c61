import numpy as np
import pytest

from pulseprint.evidence.bayes import TotalConflictError, update


def test_two_measurements_by_hand():
    first = update(np.log([0.5, 0.3, 0.2]), np.log([0.1, 0.5, 0.4]))
    assert np.exp(first) == pytest.approx(np.array([5, 15, 8]) / 28)
    second = update(first, np.log([0.2, 0.2, 0.5]))
    assert np.exp(second) == pytest.approx([1 / 8, 3 / 8, 4 / 8])


def test_an_outlier_does_not_level_the_hypotheses():
    posterior = update(np.zeros((2, 2)), np.array([[-5000, -5000 - np.log(3)], [0, -np.inf]]))
    assert np.exp(posterior) == pytest.approx(np.array([[0.75, 0.25], [1, 0]]))


def test_impossible_evidence_is_an_error():
    with pytest.raises(TotalConflictError):
        update(np.array([0, -np.inf]), np.array([-np.inf, 0]))
