from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from affectbench.scoring.significance import (
    Estimates,
    Evidence,
    detectable_gap,
    estimate,
    holm,
    ranks,
    verdict_matrix,
)
from tests.support.simulation import EQUAL, FIVE_CORPORA, MACRO_F1, REAL_DIFFERENCE, significant_share


@given(st.lists(st.floats(0, 1) | st.just(0.01), min_size=1, max_size=30))
def test_holm_matches_statsmodels(p):
    with mock.patch("gc.collect"):  # statsmodels calls it each time, which is slow once torch is loaded.
        expected = multipletests(p, method="holm")[1]
    assert holm(np.array([p]))[0] == pytest.approx(expected, abs=1e-12)


def test_identical_entries_promise_no_detectable_gap():
    assert detectable_gap(Estimates(np.zeros(1), np.zeros(1), np.array([9.0]), (-1, 1)), 2) is None


def test_scores_that_differ_only_by_rounding_share_a_rank():
    assert ranks(np.array([0.1 + 0.2, 0.3, 0.3 + 1e-9]), lower_is_better=False).tolist() == [2, 2, 1]


def random_board(seed, size=20, speakers=6):
    """Every pair's difference, among entries with few and uneven runs."""
    random, entries = np.random.default_rng(seed), []
    for level in random.uniform(0.2, 0.8, size):
        runs = level + random.normal(0, random.choice([0.005, 0.1]), random.integers(1, 4))
        entries.append(Evidence([runs], level + random.normal(0, 0.003, speakers)))
    return estimate(entries, [random.integers(5, 30, speakers)], (0, 1))[1]


@pytest.mark.parametrize("seed", range(10))
def test_an_interval_holds_zero_exactly_when_p_is_not_significant(seed):
    pairs = random_board(seed)
    low, high = pairs.interval().T
    assert ((pairs.p() < 0.05) & (Estimates.p(pairs) >= 0.05)).any(), "no clear margin decided a pair"
    np.testing.assert_array_equal((low <= 0) & (high >= 0), pairs.p() >= 0.05)
    assert ((low >= -1) & (low <= pairs.value) & (pairs.value <= high) & (high <= 1)).all()


@pytest.mark.parametrize("seed", range(10))
def test_the_verdict_matrix_never_contradicts_itself(seed):
    p, verdicts = verdict_matrix(random_board(seed), 20, lower_is_better=False)
    assert verdicts.any()
    np.testing.assert_array_equal(verdicts, -verdicts.T)
    np.testing.assert_array_equal(p, p.T)


@pytest.mark.parametrize("metric", ["uar", "ccc"])
@pytest.mark.parametrize("situation", EQUAL)
def test_equal_systems_are_rarely_called_different(situation, metric):
    assert 0.01 < significant_share(EQUAL[situation], metric, trials=1000)[0] < 0.075


@pytest.mark.parametrize(("situation", "metric"), [(FIVE_CORPORA, "uar"), (MACRO_F1, "macro-f1")])
def test_equal_systems_are_rarely_called_different_across_corpora_or_by_f1(situation, metric):
    assert 0.01 < significant_share(situation, metric, trials=300)[0] < 0.09


@pytest.mark.parametrize("metric", ["uar", "ccc"])
def test_a_real_difference_is_found(metric):
    assert significant_share(REAL_DIFFERENCE, metric, trials=300)[0] > 0.55
