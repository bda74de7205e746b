"""A page's blocks, read without a browser."""

from dataclasses import dataclass
from urllib.parse import urlencode
from xml.etree import ElementTree

from markupsafe import Markup

from affectbench.leaderboard.blocks import Chart, Charts, Downloads, Request
from affectbench.leaderboard.views.pages import VIEWS, page
from tests.support.chart_reading import marks


@dataclass
class Page:
    blocks: list

    @property
    def tree(self):
        return ElementTree.fromstring(
            f"<page>{''.join(b for b in self.blocks if isinstance(b, Markup))}</page>"
        )

    @property
    def text(self):
        return "".join(self.tree.itertext()).replace("\N{NO-BREAK SPACE}", " ")

    @property
    def rows(self):
        """The cells of the first table."""
        body = self.tree.find(".//tbody")
        return [["".join(cell.itertext()) for cell in row] for row in ([] if body is None else body)]

    @property
    def charts(self):
        groups = (
            b.charts if isinstance(b, Charts) else [b] for b in self.blocks if isinstance(b, Chart | Charts)
        )
        return [chart for group in groups for chart in group]

    def chart(self, words):
        """The rows of data behind the first chart whose summary has these words."""
        return marks(next(chart for chart in self.charts if words in chart.summary))

    def download(self, label):
        groups = (block.downloads for block in self.blocks if isinstance(block, Downloads))
        return next((d.content() for group in groups for d in group if d.label.startswith(label)), None)


def read(workspace, name, task=None, **settings):
    query = {"page": name, "task": task, **settings}
    query = {key: value if isinstance(value, list) else [value] for key, value in query.items() if value}
    return Page(list(page(Request(workspace, query, lambda q: "?" + urlencode(q, doseq=True)), VIEWS)))
