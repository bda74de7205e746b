"""The layout of a chart with a named row for each entry, task or group."""

from collections.abc import Sequence

from affectbench.output.charts.vega_lite import FAINT, Layer, Spec, figure

DOWN = {"field": "place", "type": "quantitative", "scale": None, "axis": None}
"""Draws a mark at its `place`, in pixels from the top."""
_LONGEST_BESIDE = 12
"""A longer name stands above its row, because beside it a phone would have no room for the data."""
_LANE, _NAME, _MARGIN = 9, 13, 10


class Rows:
    """A row has a lane for each series, so that equal scores do not hide each other."""

    def __init__(self, labels: Sequence[str], lanes: int = 1) -> None:
        self._labels, self._lanes = labels, lanes
        self._names_above = any(len(label) > _LONGEST_BESIDE for label in labels)
        self._height = _MARGIN + lanes * _LANE + (_NAME if self._names_above else 0)

    def place(self, row: int, lane: int | None = None) -> float:
        """The middle of a lane, or else of all the row's lanes."""
        lanes_below = self._lanes / 2 if lane is None else self._lanes - lane - 0.5
        return (row + 1) * self._height - _MARGIN / 2 - lanes_below * _LANE

    def figure(self, layers: Sequence[Layer], title: str = "") -> Spec:
        rows = range(len(self._labels))
        if self._names_above:
            places = [row * self._height + _NAME / 2 + 2 for row in rows]
            text = {"type": "text", "align": "left", "x": 0}
        else:
            places = [self.place(row) for row in rows]
            text = {"type": "text", "align": "right", "x": -6}
        names = [{"place": place, "name": name} for place, name in zip(places, self._labels, strict=True)]
        # A line leads the eye along a single lane, and it parts rows that have several.
        lines = [{"place": self.place(row) if self._lanes == 1 else row * self._height} for row in rows]
        return figure(
            [
                Layer(lines, {"type": "rule", "color": FAINT}, {"y": DOWN}),
                *layers,
                Layer(names, text, {"y": DOWN, "text": {"field": "name"}}),
            ],
            self._height * len(rows),
            title,
        )
