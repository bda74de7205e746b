"""tasks."""

from pathlib import Path

import click

from affectbench.cli.output import format_option, show, split_option


@click.command()
@click.argument("task", required=False)
@click.option("--template", is_flag=True, help="Print a CSV with every clip's id, to fill in.")
@split_option
@format_option
@click.pass_obj
def tasks(workspace: Path, task: str | None, template: bool, split: str | None, format: str) -> None:
    """List the tasks, or describe one and its submission format."""
    from affectbench.actions.data import tasks as describing
    from affectbench.output.sheets import Sheet
    from affectbench.tables.writing import csv_bytes

    if task is None:
        if template:
            raise click.UsageError("--template needs a TASK.")
        table = describing.list_tasks(workspace=workspace)
        rows = table.assign(imported=table["imported"].map({True: "yes", False: "no"})).to_numpy().tolist()
        show(format, table.to_dict("records"), Sheet([name.capitalize() for name in table.columns], rows))
    elif template:
        blank = describing.template(task, split=split, workspace=workspace)
        click.echo(csv_bytes(blank), nl=False)
    else:
        found = describing.describe_task(task, workspace=workspace)
        title = ": ".join(filter(None, (found.subject.name, found.subject.title)))
        splits = [(s.name, s.clips, s.speakers, "yes" if s.labelled else "no") for s in found.splits]
        header = [
            "A submission has a row for each clip of one split, under this header:",
            ",".join(found.header),
        ]
        sheets = [
            Sheet(["Fact", "Value"], list(found.facts().items()), title, [found.subject.description.strip()]),
            *[Sheet(["Split", "Clips", "Speakers", "Labelled"], splits)] * bool(splits),
            *[Sheet([], [], notes=header)] * bool(found.header),
        ]
        show(format, found.as_json(), *sheets)
