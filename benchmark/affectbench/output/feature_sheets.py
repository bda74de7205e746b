"""The extractors, a plugin's checks and the feature cache, as sheets."""

import pandas as pd

from affectbench.output.sheets import Sheet


def plugins_sheet(plugins: pd.DataFrame) -> Sheet:
    columns = ["name", "source", "extra", "licence", "description"]
    notes = ["To use an extractor in a file of your own, write --features file.py:Class"]
    return Sheet(columns, plugins[columns].to_numpy().tolist(), notes=notes)


def plugin_checks_sheet(checks: pd.DataFrame, spec: str) -> Sheet:
    columns = ["check", "result", "detail"]
    if checks["features"].nunique() > 1:
        columns.insert(0, "features")
    shown = checks.assign(result=checks["passed"].map({True: "ok", False: "FAILED"}))[columns]
    return Sheet(columns, shown.to_numpy().tolist(), spec)


def cache_sheet(contents: pd.DataFrame, total: str) -> Sheet:
    """`total` is the words before the sum of the sizes."""
    rows = [[*row, f"{size / 1e6:,.1f} MB"] for *row, size in contents.to_numpy().tolist()]
    return Sheet(
        [*contents.columns[:-1], "size"], rows, notes=[f"{total} {contents['bytes'].sum() / 1e6:,.1f} MB."]
    )
