"""serve and report."""

from pathlib import Path

import click

import affectbench


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Use 0.0.0.0 to let other computers in. Everyone, including you, is then a "
    "visitor, who cannot change anything without a team's token.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8501, show_default=True, help="0 takes any free port."
)
@click.option(
    "--public-url",
    metavar="URL",
    help="The address that people open, if the server is behind a proxy. Everyone is then a visitor.",
)
@click.pass_obj
def serve(workspace: Path, host: str, port: int, public_url: str | None) -> None:
    """Start a web server for the leaderboard. Its HTTP API is under /api."""
    affectbench.serve(host, port, public_url=public_url, workspace=workspace)


@click.command()
@click.argument("folder", default="report", type=click.Path(file_okay=False, path_type=Path))
@click.pass_obj
def report(workspace: Path, folder: Path) -> None:
    """Write the leaderboard as web pages that need no server and no network.

    The pages show what a visitor may see. Open index.html in FOLDER, which is ./report by default.
    """
    click.echo(affectbench.write_report(folder, workspace=workspace))
