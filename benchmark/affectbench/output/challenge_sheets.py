"""A challenge and a team's place in it, as sheets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from affectbench.access.rules import UNLIMITED, Rules, in_words
from affectbench.actions.hosting.receipts import Receipt, TaskStatus, TeamEntry
from affectbench.base.wording import count
from affectbench.output.sheets import Sheet

if TYPE_CHECKING:
    import pandas as pd


def rules_sheet(rules: Rules) -> Sheet:
    columns = ["Phase", "State", "Tasks", "Split", "Opens", "Closes", "Tries", "Per day", "Private part"]
    rows = [
        (
            *(p.name, p.state(), ", ".join(p.tasks), p.split, in_words(p.opens), in_words(p.closes)),
            *(p.max_entries or UNLIMITED, p.max_per_day or UNLIMITED, f"{p.private_share:.0%}"),
        )
        for p in rules.phases
    ]
    return Sheet(columns, rows, rules.name)


def audit_sheet(log: "pd.DataFrame") -> Sheet:
    rows = [(in_words(time), *rest) for time, *rest in log.itertuples(index=False)]
    return Sheet([name.capitalize() for name in log.columns], rows)


def teams_sheet(teams: "pd.DataFrame") -> Sheet:
    rows = [
        (name, in_words(created), "revoked" if revoked else "valid", entries)
        for name, created, revoked, entries in teams.itertuples(index=False)
    ]
    return Sheet(
        ["Team", "Added", "Token", "Entries"], rows, notes=[] if rows else ["There are no teams yet."]
    )


def receipt_text(receipt: Receipt) -> str:
    return " ".join(receipt_sentences(receipt))


def receipt_sentences(receipt: Receipt) -> list[str]:
    name, runs = receipt.score.name, count(receipt.score.run_count, "run")
    lines = [
        f'"{name}" was there already, and counts once.'
        if receipt.repeated
        else f'Stored "{name}" with {runs} for {receipt.team}, in phase {receipt.phase}.',
        *receipt.changes,
        "It is your team's final entry." if receipt.final else "Another of your team's entries is final.",
    ]
    if receipt.tries_left is not None:
        lines.append(f"Tries left: {receipt.tries_left}.")
    if receipt.tries_left_today is not None:
        lines.append(f"Tries left today: {receipt.tries_left_today}.")
    return lines


def entry_state(entry: TeamEntry) -> str:
    if entry.disqualified:
        return "disqualified"
    if entry.withdrawn:
        return "withdrawn"
    return "final" if entry.final else ""


def status_sheets(tasks: Sequence[TaskStatus]) -> list[Sheet]:
    entries = [
        (
            *(task.phase, task.task, entry.name, in_words(entry.received), entry.runs, entry.score),
            entry_state(entry),
        )
        for task in tasks
        for entry in task.entries
    ]
    tries = [
        (
            t.phase,
            t.task,
            t.state,
            *(UNLIMITED if n is None else n for n in (t.tries_left, t.tries_left_today)),
        )
        for t in tasks
    ]
    columns = ["Phase", "Task", "Entry", "Received", "Runs", "Public score", "State"]
    return [
        Sheet(columns, entries, notes=[] if entries else ["Your team has no entries yet."]),
        Sheet(["Phase", "Task", "State", "Tries left", "Left today"], tries),
    ]
