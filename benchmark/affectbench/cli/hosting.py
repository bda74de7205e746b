"""host, team and backup."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.base.errors import Refused
from affectbench.cli.options import format_option
from affectbench.cli.printing import records, show

server_option = click.option(
    "--server",
    metavar="URL",
    required=True,
    help="The challenge's address. Put your team's token in the variable AFFECTBENCH_TOKEN.",
)
phase_split_option = click.option(
    "--split", help="The split of the phase that you mean. Default: the current phase's."
)


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--kit",
    metavar="DIR",
    help="Write what teams need (audio, training labels and templates) to a new folder.",
)
@click.option("--log", "log_", is_flag=True, help="Print the log of submissions, refusals and changes.")
@click.option("--end", is_flag=True, help="Remove the rules. Every split becomes an ordinary board again.")
@click.option("--replace", is_flag=True, help="Make the change even if it is unfair to existing entries.")
@format_option
@click.pass_obj
def host(
    workspace: Path, file: Path | None, kit: str | None, log_: bool, end: bool, replace: bool, format: str
) -> None:
    """Check and install a challenge's rules. Without FILE, show those that are installed.

    FILE is a TOML file like this one:

    \b
    name = "Vocal bursts 2027"
    contact = "Write to team@example.org"   # also description, url and data_url
    [[phases]]
    tasks = ["avb-high", "avb-two"]
    split = "test"
    opens = 2027-03-01T00:00:00Z
    closes = 2027-03-15T23:59:59-12:00
    max_entries = 20      # for each team and task; by default "unlimited"
    max_per_day = 2       # by default 5; may be "unlimited"
    private_share = 0.3   # the share of speakers who decide the final ranking; by default 0.5
    """
    from affectbench.base.atomic_files import require_unused
    from affectbench.output.challenge_sheets import audit_sheet, rules_sheet

    if [log_, end, bool(file or kit)].count(True) > 1:
        raise click.UsageError("--log and --end cannot be used together, or with FILE or --kit.")
    if log_:
        table = affectbench.audit_log(workspace=workspace)
        show(format, records(table), audit_sheet(table))
        return
    if end:
        affectbench.end_hosting(replace=replace, workspace=workspace)
        click.echo("Removed the rules.", err=True)
        return
    if kit:
        require_unused(kit)
    if file:
        affectbench.host(file, replace=replace, workspace=workspace)
    rules = affectbench.challenge(workspace)
    if rules is None:
        raise Refused('no rules are installed. Install them with "affectbench host FILE".')
    if file:
        click.echo(
            'Installed the rules. Add teams with "team add", and accept their entries with "serve".', err=True
        )
    if kit:
        click.echo(f"Wrote the kit to {affectbench.write_kit(kit, workspace=workspace)}.", err=True)
    show(format, rules, rules_sheet(rules))


@click.group()
def team() -> None:
    """Manage a challenge's teams, or your own team's entries.

    The organiser uses add, list, replace and revoke. A team uses status, pick, withdraw and restore, with --server.
    """


@team.command()
@click.argument("name")
@click.pass_obj
def add(workspace: Path, name: str) -> None:
    """Add a team and print its token. Save the token, because it is never shown again."""
    click.echo(affectbench.add_team(name, workspace=workspace))


@team.command("replace")
@click.argument("name")
@click.pass_obj
def replace_(workspace: Path, name: str) -> None:
    """Print a new token for a team. Its old one stops working."""
    click.echo(affectbench.replace_token(name, workspace=workspace))


@team.command()
@click.argument("name")
@click.pass_obj
def revoke(workspace: Path, name: str) -> None:
    """Stop a team's token from working. Its entries stay."""
    affectbench.revoke_token(name, workspace=workspace)
    click.echo(f'Revoked the token of "{name}".', err=True)


@team.command("list")
@format_option
@click.pass_obj
def list_(workspace: Path, format: str) -> None:
    """List the teams."""
    from affectbench.output.challenge_sheets import teams_sheet

    table = affectbench.list_teams(workspace=workspace)
    show(format, records(table), teams_sheet(table))


@team.command()
@server_option
@format_option
def status(server: str, format: str) -> None:
    """Show your team's entries, and the tries that it has left."""
    from affectbench.output.challenge_sheets import status_sheets

    tasks = affectbench.Client(server).status()
    show(format, tasks, *status_sheets(tasks))


@team.command()
@click.argument("task")
@click.argument("name")
@server_option
@phase_split_option
def pick(server: str, name: str, **options: Any) -> None:
    """Choose the entry that ranks your team. Until you choose, your latest entry does."""
    affectbench.Client(server).pick_final(name=name, **options)
    click.echo(f'"{name}" is your final entry.', err=True)


@team.command()
@click.argument("task")
@click.argument("name")
@server_option
@phase_split_option
def withdraw(server: str, name: str, **options: Any) -> None:
    """Withdraw one of your team's entries. This does not give the try back."""
    affectbench.Client(server).withdraw(name=name, **options)
    click.echo(f'Withdrew "{name}". You can undo that with "team restore" until the phase closes.', err=True)


@team.command()
@click.argument("task")
@click.argument("name")
@server_option
@phase_split_option
def restore(server: str, name: str, **options: Any) -> None:
    """Undo your team's withdrawal of an entry. It uses no try."""
    affectbench.Client(server).restore(name=name, **options)
    click.echo(f'Restored "{name}".', err=True)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False))
@click.pass_obj
def backup(workspace: Path, folder: str) -> None:
    """Copy the workspace safely, even while a server is running.

    FOLDER becomes a new workspace, with the database and your tasks and recipes. Cached features and models
    are left out, because they can be made again.
    """
    click.echo(affectbench.backup(folder, workspace=workspace))
