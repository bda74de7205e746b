import io

import numpy as np
import pandas as pd
import pytest

from affectbench.tables.writing import csv_bytes

RANDOM = np.random.default_rng(0)
WIDE = RANDOM.standard_normal(200) * 10.0 ** RANDOM.integers(-20, 20, 200)
TABLES = {
    "doubles": pd.DataFrame({"id": np.arange(200), "Awe": WIDE}),
    "singles": pd.DataFrame({"id": np.arange(200), "Awe": WIDE.astype("float32")}),
    "awkward text": pd.DataFrame({"id": ['a "b"', "c,\nd"], "label": pd.Categorical(["é", None])}),
    "mixed cells": pd.DataFrame({"id": [1, "b"], "flag": [True, False], 0: pd.array([1, None])}),
    "one name twice": pd.DataFrame([[1, 2]], columns=["id", "id"]).rename_axis("id"),
    "ids in the index": pd.DataFrame({"Awe": [0.5, np.inf]}, index=["a,b", "c"]),
    "two levels": pd.DataFrame({"a": ["x"], "b": ["y"], "Awe": [2.0]}).set_index(["a", "b"]),
}


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_back_as_the_one_that_pandas_writes(name, index):
    def read(content):
        return pd.read_csv(io.BytesIO(content))

    ours, theirs = csv_bytes(TABLES[name], index=index), TABLES[name].to_csv(index=index).encode()
    pd.testing.assert_frame_equal(read(ours), read(theirs), check_dtype=False, check_exact=True)
