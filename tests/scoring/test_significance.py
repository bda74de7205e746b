import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from affectbench.scoring.significance import Estimates, holm, ranks
from tests.simulation import EQUAL, REAL_DIFFERENCE, significant_share


@given(st.lists(st.floats(0, 1) | st.just(0.01), min_size=1, max_size=30))
def test_holm_matches_statsmodels(p):
    assert holm(np.array([p]))[0] == pytest.approx(multipletests(p, method="holm")[1], abs=1e-12)


def test_identical_entries_promise_no_detectable_gap():
    assert Estimates(np.zeros(1), np.zeros(1), np.array([9.0])).detectable_gap() is None


def test_scores_that_differ_only_by_rounding_share_a_rank():
    assert ranks(np.array([0.1 + 0.2, 0.3, 0.3 + 1e-9])).tolist() == [2, 2, 1]


@pytest.mark.parametrize("metric", ["uar", "ccc"])
@pytest.mark.parametrize("situation", EQUAL)
def test_equal_systems_are_rarely_called_different(situation, metric):
    assert 0.01 < significant_share(EQUAL[situation], metric)[0] < 0.07


@pytest.mark.parametrize("metric", ["uar", "ccc"])
def test_a_real_difference_is_found(metric):
    assert significant_share(REAL_DIFFERENCE, metric, trials=300)[0] > 0.55
