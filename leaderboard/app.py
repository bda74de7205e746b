"""The Streamlit app."""

from pathlib import Path

import streamlit as st
from affectbench.leaderboard.address import Address

from affectbench.competition.describing import list_tasks


def show_page(folder: Path, address: Address) -> None:
    st.dataframe(list_tasks(workspace=folder))
