"""Probabilities and values come back from the store bit for bit, in the narrowest form that allows it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sqlalchemy import select, update

import affectbench
from affectbench.actions.entries.submitting import store_runs
from affectbench.base.errors import Refused
from affectbench.scoring.predictions import predictions_table
from affectbench.scoring.reference import reference_of
from affectbench.store.models import RunRow
from affectbench.store.narrow_floats import narrowed, widened
from affectbench.store.origin import Origin
from affectbench.store.parquet import Damaged, from_bytes, to_bytes
from tests.support.released_workspace import CLIPS, released_workspace, sent
from tests.support.studies import CLASSES, open_study

FORMS = {
    "float32": (lambda values: values.astype(np.float32).astype(float), 4),
    "float32 as text": (lambda values: values.astype(np.float32).astype(str).astype(float), 4.5),
    "rounded": (lambda values: np.array([float(f"{value:.3f}") for value in values]), 2.2),
    "six digits": (lambda values: np.array([float(f"{value:g}") for value in values]), 3.5),
    "float64": (lambda values: values, 7.8),
}
"""How outputs are written, and the most bytes that a value may then take."""


@pytest.fixture
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


def chances(seed=0):
    values = np.random.default_rng(seed).dirichlet(np.ones(len(CLASSES)), len(CLIPS))
    return pd.DataFrame(values, columns=CLASSES).assign(id=CLIPS["id"])[["id", *CLASSES]]


def with_chances(table, likeliest=0.7):
    others = (1 - likeliest) / 3
    return table.assign(**{name: np.where(table["mood"] == name, likeliest, others) for name in CLASSES})


def kept(name="x"):
    return affectbench.entry_predictions("mood", name, probabilities=True)


def assert_same(found, wanted):
    pd.testing.assert_frame_equal(found, wanted.sort_values("id", ignore_index=True), check_exact=True)


@pytest.mark.parametrize("form", FORMS)
def test_values_come_back_bit_for_bit_from_few_bytes(form):
    written, most = FORMS[form]
    values = written(np.append(np.random.default_rng(0).normal(0, 1, 20_000), [0.0, -0.0, -1e-9]))
    content = to_bytes({"x": narrowed(values)}, compress_numbers=True)
    assert widened(from_bytes(bytes(content)).column(0)).tobytes() == values.tobytes()
    assert len(content) / len(values) < most


@pytest.mark.parametrize("odd", [1e100, -1e100, 5e-324, 1.234e-30, 1e17, 2.0**55, 123456789012.5, 1 / 3])
def test_one_odd_value_among_short_ones_is_not_rounded(odd):
    values = np.array([0.1] * 100 + [odd])
    assert widened(pa.chunked_array([narrowed(values)])).tobytes() == values.tobytes()


def test_probabilities_survive_a_file_an_export_and_a_sync(database, study, tmp_path, monkeypatch):
    for seed in (3, 5):
        chances(seed).sample(frac=1, random_state=0).to_csv(tmp_path / f"seed{seed}.csv", index=False)
    affectbench.submit("mood", sorted(tmp_path.glob("seed*.csv")), "x")
    folder = affectbench.export_entry("mood", "x", to=tmp_path / "exported")
    assert [each.outcome for each in affectbench.sync_entries(folder)] == ["unchanged"]
    monkeypatch.delenv("AFFECTBENCH_DATABASE_URL", raising=False)
    other = open_study(tmp_path / "other", CLIPS)
    affectbench.sync_entries(folder, workspace=other)
    for seed, table in affectbench.entry_predictions(
        "mood", "x", probabilities=True, workspace=other
    ).items():
        assert_same(table, chances(seed))
    assert list(affectbench.entry_predictions("mood", "x", workspace=other)[3]) == ["id", "mood"]


def test_a_heads_probabilities_are_kept(study):
    reference = reference_of(study.catalogue.task("mood"), study.manifest("study"))
    outputs = chances()[CLASSES].to_numpy(np.float32)
    store_runs(study, reference, "x", {"clean": {0: predictions_table(reference, outputs)}}, Origin())
    assert np.array_equal(kept()[0][CLASSES], outputs)


def test_other_probabilities_are_other_predictions_and_none_change_nothing(study):
    (table,) = sent("first")
    affectbench.submit("mood", with_chances(table), "x")
    with pytest.raises(Refused, match="other predictions"):
        affectbench.submit("mood", with_chances(table, 0.9), "x")
    assert affectbench.submit("mood", table, "x").outcome == "unchanged"
    assert_same(kept()[0], with_chances(table).drop(columns="mood"))
    both = affectbench.submit("mood", [with_chances(table), with_chances(table, 0.9)], "two")
    assert (both.run_count, both.warnings, len(kept("two"))) == (2, (), 2)


def test_a_released_entry_gains_the_probabilities_of_its_own_files(tmp_path):
    released_workspace(tmp_path / "workspace")
    with pytest.raises(Refused, match="no probability for each class"):
        kept("three seeds")
    tables = list(map(with_chances, sent("three seeds")))
    outcomes = [affectbench.submit("mood", tables, "three seeds").outcome for _ in range(2)]
    assert outcomes == ["updated", "unchanged"]
    for seed, table in enumerate(tables):
        assert_same(kept("three seeds")[seed], table.drop(columns="mood"))
    assert affectbench.submit("heat", sent("two seeds"), "two seeds").outcome == "unchanged"


def test_damaged_probabilities_are_noticed_and_mended(study):
    affectbench.submit("mood", chances(), "x")
    with study.database.write() as session:
        table = from_bytes(session.scalar(select(RunRow.predictions)))
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns["p_calm"] = columns["p_calm"][::-1]
        session.execute(update(RunRow).values(predictions=to_bytes(columns, table.schema.metadata)))
    with pytest.raises(Damaged):
        kept()
    affectbench.submit("mood", chances(), "x")
    assert_same(kept()[0], chances())


def test_seeds_that_were_stored_as_one_run_are_recognised_again_and_again(tmp_path):
    released_workspace(tmp_path / "workspace")
    (table,) = sent("first")
    seeds = [with_chances(table), with_chances(table, 0.9)]
    assert [affectbench.submit("mood", seeds, "first").outcome for _ in range(2)] == ["unchanged"] * 2
