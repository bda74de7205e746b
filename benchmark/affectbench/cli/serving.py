"""serve and report."""

from pathlib import Path

import click

import affectbench


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. On any but a loopback address, everyone is a visitor.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8501, show_default=True, help="0 takes any free port."
)
@click.option("--public-url", metavar="URL", help="The address behind a proxy. Everyone is then a visitor.")
@click.pass_obj
def serve(workspace: Path, host: str, port: int, public_url: str | None) -> None:
    """Serve the leaderboard's pages, and the HTTP API under /api."""
    affectbench.serve(host, port, public_url=public_url, workspace=workspace)


@click.command()
@click.argument("folder", default="report", type=click.Path(file_okay=False, path_type=Path))
@click.pass_obj
def report(workspace: Path, folder: Path) -> None:
    """Write what a visitor sees as a static site, which needs no server and no network.

    FOLDER is ./report unless given.
    """
    click.echo(affectbench.write_report(folder, workspace=workspace))
