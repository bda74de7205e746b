"""The options that say where work runs."""

import click

device_option = click.option("--device", default="auto", show_default=True, help="auto, or any torch device.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler, such as tcp://HOST:8786."
)
