"""The Streamlit pages and the static report."""
