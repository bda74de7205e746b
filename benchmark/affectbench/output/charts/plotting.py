"""`plot`: any chart of the pages, for a notebook or a file."""

from pathlib import Path

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.base.errors import Refused, unknown
from affectbench.output.charts.chart import COLUMN_INCHES, Chart, require_savable
from affectbench.output.charts.kinds import KINDS, Kind


def plot(
    kind: str,
    task: str,
    *entries: str,
    out: Path | str | None = None,
    width: float = COLUMN_INCHES,
    workspace: WorkspaceLike = None,
    **options: str | int | None,
) -> Chart:
    """Draw a chart of a task or a suite. A notebook shows it, and `out` saves it as PDF, SVG or PNG.

    These kinds show the named entries, or else the leading ones: `scores`, `verdicts`, `tasks` (of a suite),
    `boxes` and `robustness`. These need entries: `seeds`, `confusion` and `agreement` (one), `difference` (two)
    and `breakdown` (up to six). `layers`, `pitch` and `energy` take none.

    The `options` are those of the call that gives the chart's numbers, such as `split`, `metric`, `condition`,
    `by`, `target` or `features`. `width` is the file's, in inches, and by default fills one column of a paper.
    """
    if kind not in KINDS:
        raise unknown("kind of chart", kind, KINDS)
    chosen, names = KINDS[kind], list(dict.fromkeys(entries))
    given = {name: value for name, value in options.items() if value is not None}
    if not chosen.fewest_entries <= len(names) <= chosen.most_entries:
        raise Refused(f"plot {kind} takes {_how_many(chosen)}, and got {len(names)}")
    for name in given:
        if name not in chosen.options:
            raise Refused(f"plot {kind} has no option {name}. Its options are {', '.join(chosen.options)}.")
    if out is not None:
        require_savable(out, width)  # Before the work, which for layers may take long.
    chart = chosen.draw(task, names, workspace=open_workspace(workspace), **given)
    if out is not None:
        chart.save(out, width)
    return chart


def _how_many(kind: Kind) -> str:
    if kind.fewest_entries < kind.most_entries:
        return f"{kind.fewest_entries} to {kind.most_entries} entries"
    return ("no entries", "one entry", "two different entries")[kind.most_entries]
