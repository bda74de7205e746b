"""The leaderboard that a researcher would write: Streamlit, pandas and Plotly Express over a folder of CSVs.

It has a table of scores made beforehand, and no intervals, verdicts or downloads of tables.
`streamlit run plain_pages.py FOLDER` serves it, and `write_page` makes a static site's page of it.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import plotly.express as px
import streamlit as st
from plotly.graph_objects import Figure

TARGETS = ["Valence", "Arousal"]
Shown = Iterator[pd.DataFrame | Figure]


def scores(folder: Path, condition: str = "clean") -> pd.DataFrame:
    return pd.read_csv(folder / "scores.csv").query("condition == @condition")


def ranking(folder: Path) -> pd.DataFrame:
    table = scores(folder).groupby("entry")["score"].agg(["mean", "std", "max", "count"])
    return table.sort_values("mean", ascending=False).reset_index()


def runs(folder: Path, entry: str) -> list[pd.DataFrame]:
    return [pd.read_csv(file, index_col="File_ID") for file in (folder / entry).iterdir()]


def by_speaker(labels: pd.DataFrame, guesses: list[pd.DataFrame]) -> pd.Series:
    x, speakers, each = labels[TARGETS], labels["Subject_ID"], []
    for guess in guesses:
        y = guess.loc[labels.index]
        mx, my, xx, yy, xy = (terms.groupby(speakers).mean() for terms in (x, y, x * x, y * y, x * y))
        each.append((2 * (xy - mx * my) / (xx + yy - 2 * mx * my)).mean(axis=1))
    return sum(each) / len(each)


def page(folder: Path, name: str, entry: str = "entry 0", every_row: bool = False) -> Shown:
    if name in ("overview", "board"):
        table = ranking(folder)[: 1 if name == "overview" else None if every_row else 20]
        yield table
        if name == "board":
            yield px.scatter(table, x="mean", y="entry", error_x="std", height=110 + 38 * len(table))
    elif name == "robustness":
        table = pd.read_csv(folder / "scores.csv").pivot_table("score", "entry", "condition").dropna()
        yield from (px.line(table[:6].T, markers=True), table)
    elif name in ("entry", "compare", "analysis", "task"):
        yield from details(folder, name, entry, pd.read_parquet(folder / "labels.parquet"))


def details(folder: Path, name: str, entry: str, labels: pd.DataFrame) -> Shown:
    if name == "task":
        yield pd.DataFrame({"clips": [len(labels)], "speakers": labels["Subject_ID"].nunique()})
    elif name == "entry":
        guesses = runs(folder, entry)
        yield px.scatter(scores(folder).query("entry == @entry"), x="seed", y="score")
        yield px.bar(by_speaker(labels, guesses).sort_values())
        sample = labels.sample(min(len(labels), 1500))
        for target in TARGETS:
            yield px.scatter(x=sample[target], y=guesses[0].loc[sample.index, target], render_mode="svg")
    else:
        leaders = ranking(folder)["entry"][: 2 if name == "compare" else 4]
        table = pd.DataFrame({leader: by_speaker(labels, runs(folder, leader)) for leader in leaders})
        if name == "compare":
            yield px.bar((table.iloc[:, 0] - table.iloc[:, 1]).sort_values())
        else:
            yield px.scatter(table, render_mode="svg")


def write_page(folder: Path, name: str, entry: str = "entry 0") -> None:
    parts = [
        shown.to_html(full_html=False, include_plotlyjs="directory")
        if isinstance(shown, Figure)
        else shown.to_html()
        for shown in page(folder, name, entry, every_row=True)
    ]
    (folder / f"{name} {entry}.html").write_text("\n".join(parts))


if __name__ == "__main__":
    asked = st.query_params["page"]
    for shown in page(Path(sys.argv[1]), asked, every_row="rows" in st.query_params):
        st.write(shown)
    if asked == "submit":
        st.file_uploader("Prediction files", accept_multiple_files=True)
        st.text_input("Name")
        st.button("Submit entry")
    st.html(f'<footer data-page="{asked}">The end</footer>')
