"""The Streamlit pages and the static report.

Its modules import each other relatively, because mypy knows this folder only as `leaderboard`.
"""
