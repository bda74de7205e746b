"""Plotly figures, which the app and the static report both show."""
