"""`run`: train and score a system, or every system of a recipe."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.cli.options import device_option, format_option, scheduler_option, split_option
from affectbench.cli.printing import show

_FOLDER = click.Path(file_okay=False, path_type=Path)
_SYSTEM_OPTIONS = ("head", "name", "teacher", "teacher_head", "noisy_copies")
_RECIPE_OPTIONS = {"plan": "--plan", "only": "--only", "settings": "--set", "swaps": "--swap"}


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(key.strip() and value.strip() for key, _, value in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {key.strip(): value.strip() for key, _, value in pairs}


@click.command(short_help="Train a head on features and store its entry, or run a recipe.")
@click.argument("tasks", nargs=-1, metavar="[TASK]...")
@click.option(
    "--features", metavar="SPEC", help="Such as egemaps, w2v2-base,layer=best, a+b or file.py:Class."
)
@click.option(
    "--head",
    metavar="SPEC",
    help="Such as linear, mlp,epochs=30, sklearn.svm:SVC,C=10 or none. Default: the task's own.",
)
@click.option("--seeds", type=click.IntRange(1, 1000), metavar="N", help="Default: the task's own number.")
@click.option("--name", help="The entry's name. Default: FEATURES/HEAD.")
@split_option
@click.option(
    "--conditions", metavar="NAMES", help="Also score under these, or all: snr20,snr10,snr0,reverb,..."
)
@click.option("--noisy-copies", type=int, metavar="N", help="Add N distorted copies of each training clip.")
@click.option("--noises", type=_FOLDER, help="Your own noise recordings, in place of generated ones.")
@click.option("--rooms", type=_FOLDER, help="Your own room responses, likewise.")
@click.option("--teacher", metavar="SPEC", help="Distil from a model trained on these features.")
@click.option("--teacher-head", metavar="SPEC", help="That model's head. Default: fusion.")
@click.option("--recipe", metavar="RECIPE", help="A built-in one, such as avb-wav2vec2, or a TOML file.")
@click.option("--plan", is_flag=True, help="List what the recipe would run, and run nothing.")
@click.option("--only", multiple=True, metavar="SYSTEM", help="Run only these of the recipe's systems.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="Change the recipe's heads.",
)
@click.option(
    "--swap",
    "swaps",
    multiple=True,
    callback=_pairs,
    metavar="NAME=SPEC",
    help="Replace one of its extractors.",
)
@device_option
@scheduler_option
@click.option(
    "--replace", is_flag=True, help="Take the name of an entry that was made another way. It can be restored."
)
@click.option("--out", type=_FOLDER, help="For a split without labels. Default: WORKSPACE/predictions.")
@format_option
@click.pass_obj
def run(
    workspace: Path, /, tasks: tuple[str, ...], features: str | None, format: str, **options: Any
) -> None:
    """Train a head on features, score it and store the entry. An interrupted run resumes.

    \b
    affectbench run emodb-loso --features egemaps --head linear
    affectbench run --recipe avb-wav2vec2 --plan

    With --recipe, TASK replaces the recipe's tasks, and --features acts as --only.
    """
    given = {
        key: value for key, value in options.items() if value not in (None, (), {}) and value is not False
    }
    if "recipe" in given:
        if stray := [f"--{key.replace('_', '-')}" for key in _SYSTEM_OPTIONS if key in given]:
            raise click.UsageError(
                f"A recipe declares its own systems, so it takes no {stray[0]}. See --set."
            )
        if features:
            given["only"] = [*given.get("only", ()), features]
        _run_recipe(format, tasks=tasks, workspace=workspace, **given)
        return
    if stray := [flag for key, flag in _RECIPE_OPTIONS.items() if key in given]:
        raise click.UsageError(f"{stray[0]} goes with --recipe.")
    if not tasks or features is None:
        raise click.UsageError("Give one or more tasks and --features, or else --recipe.")
    from affectbench.output.run_sheets import result_sheets

    results = affectbench.run(tasks, features, workspace=workspace, **given)
    show(format, results, *result_sheets(results))


def _run_recipe(format: str, plan: bool = False, **given: Any) -> None:
    from affectbench.output.run_sheets import plan_sheet, recipe_sheets, result_sheets

    if plan:
        steps = affectbench.plan_recipe(
            **{k: v for k, v in given.items() if k not in ("device", "scheduler", "replace", "out")}
        )
        show(format, steps, plan_sheet(steps))
        return
    reproduction = affectbench.run_recipe(**given)
    sheets = result_sheets(reproduction.results) if format == "csv" else recipe_sheets(reproduction)
    show(format, reproduction.results, *sheets)


@click.command(short_help="Score each layer of an encoder. It stores no entry.")
@click.argument("task")
@click.option("--features", required=True, metavar="SPEC", help="An encoder, such as w2v2-base.")
@click.option("--head", default="linear", show_default=True, metavar="SPEC", help="Trained on each layer.")
@click.option("--seeds", type=click.IntRange(1, 1000), metavar="N", help="Default: the task's own number.")
@click.option("--metric", help="Default: the one that the task ranks on.")
@split_option
@device_option
@scheduler_option
@format_option
@click.pass_obj
def layers(workspace: Path, /, task: str, format: str, **options: Any) -> None:
    """Score each layer of an encoder on a task or a suite, from one pass over the audio. It stores no entry."""
    from affectbench.output.layer_sheets import layers_sheet

    result = affectbench.layers(task, workspace=workspace, **options)
    show(format, result, layers_sheet(result))
