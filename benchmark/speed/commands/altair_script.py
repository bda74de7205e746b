"""The chart of `plot scores` as a researcher would script it: python altair_script.py TASK WORKSPACE OUT."""

import sys
from pathlib import Path

import altair as alt
import pandas as pd

import affectbench


def save_scores(task: str, workspace: Path | str, out: Path | str) -> None:
    rows = affectbench.board(task, workspace=workspace).rows[:20]
    scores = pd.DataFrame(
        [(row.label, row.score, *row.interval, row.tied_for_first) for row in rows],
        columns=["entry", "score", "low", "high", "tied"],
    )
    seeds = pd.DataFrame(
        [(row.label, run) for row in rows for run in row.run_scores], columns=["entry", "score"]
    )
    entry, score = alt.Y("entry", sort=None), alt.X("score", scale=alt.Scale(zero=False))
    bars = alt.Chart(scores).mark_rule().encode(x="low", x2="high", y=entry, color="tied")
    points = alt.Chart(scores).mark_point().encode(x=score, y=entry, color="tied", shape="tied")
    (bars + alt.Chart(seeds).mark_tick().encode(x=score, y=entry) + points).save(out)


if __name__ == "__main__":
    save_scores(*sys.argv[1:])
