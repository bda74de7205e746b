"""`run`: train and score a system, or every system of a recipe."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.cli.options import (
    device_option,
    format_option,
    metric_option,
    scheduler_option,
    split_option,
)
from affectbench.cli.printing import show

_FOLDER = click.Path(file_okay=False, path_type=Path)
_SYSTEM_OPTIONS = ("head", "name", "teacher", "teacher_head", "noisy_copies")
_RECIPE_OPTIONS = {"plan": "--plan", "only": "--only", "settings": "--set", "swaps": "--swap"}
_seeds_option = click.option(
    "--seeds",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Train with seeds 0 to N-1. Default: the task's own number.",
)
_HEAD_SETTINGS = """These are the heads' settings and their defaults:

\b
linear    C=1 (the inverse of the penalty), class_weight=none (or balanced)
ridge     alpha=none (the penalty; none tries seven on validation clips)
mlp       units=128/64/32, slope=0.01 (of LeakyReLU), standardise=true,
          batch=8, epochs=100, lr=5e-4, weight_decay=0.01, dtype=float32,
          stopping=classes (which tasks stop early; or always, or never),
          patience=10 (epochs), delta=0.01 (the least fall in the loss)
tc-gru    units=128, kernel=3, layers=2, embedding=128, batch=32, lr=5e-4,
          epochs=30, patience=8, label_weight=0.001, teacher_weight=1
fusion    joined=none (how many extractors share the first network),
          and the settings of tc-gru
finetune  part=context (or none, encoder or all), epochs=20, patience=none,
          batch=8, lr=5e-5, weight_decay=0.2, dropout=0.5, masking=true
none      partial=false (true accepts a model that lacks some classes),
          range=none (the scale of the model's values, such as 0/1)
"""


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(key.strip() and value.strip() for key, _, value in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {key.strip(): value.strip() for key, _, value in pairs}


@click.command(
    short_help="Train a head on features and store its entry, or run a recipe.", epilog=_HEAD_SETTINGS
)
@click.argument("tasks", nargs=-1, metavar="[TASK]...")
@click.option(
    "--features", metavar="SPEC", help="An extractor, such as egemaps or file.py:Class. Join several with +."
)
@click.option(
    "--head",
    metavar="SPEC",
    help="A head from the list below, or an estimator such as sklearn.svm:SVC. Default: the task's own.",
)
@_seeds_option
@click.option("--name", help="The entry's name. Default: FEATURES/HEAD.")
@split_option
@click.option(
    "--conditions",
    metavar="NAMES",
    help="Also score on distorted audio: all, or some of snr20,snr10,snr0,reverb,reverb-snr10.",
)
@click.option("--noisy-copies", type=int, metavar="N", help="Add N distorted copies of each training clip.")
@click.option("--noises", type=_FOLDER, help="Use these noise recordings instead of generated ones.")
@click.option("--rooms", type=_FOLDER, help="Use these room impulse responses instead of generated ones.")
@click.option("--teacher", metavar="SPEC", help="First train a teacher on these features, and distil it.")
@click.option("--teacher-head", metavar="SPEC", help="The teacher's head. Default: fusion.")
@click.option(
    "--recipe",
    metavar="RECIPE",
    help="Run a list of systems: a built-in recipe such as hi-kia, or a TOML file.",
)
@click.option("--plan", is_flag=True, help="List what the recipe would run, and run nothing.")
@click.option("--only", multiple=True, metavar="SYSTEM", help="Run only these of the recipe's systems.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="Change a setting in each of the recipe's heads that has it.",
)
@click.option(
    "--swap",
    "swaps",
    multiple=True,
    callback=_pairs,
    metavar="NAME=SPEC",
    help="Use SPEC wherever the recipe uses the extractor NAME.",
)
@device_option
@scheduler_option
@click.option(
    "--replace", is_flag=True, help="Replace an entry of the same name. The old one can be restored."
)
@click.option(
    "--out",
    type=_FOLDER,
    help="Where to write the predictions for a split without labels. Default: WORKSPACE/predictions.",
)
@format_option
@click.pass_obj
def run(
    workspace: Path, /, tasks: tuple[str, ...], features: str | None, format: str, **options: Any
) -> None:
    """Train a head on features, score it and store the entry. An interrupted run resumes.

    \b
    affectbench run emodb-loso --features egemaps --head linear
    affectbench run --recipe avb-wav2vec2 --plan

    A SPEC is a name and then any settings, after commas: mlp,epochs=30,batch=16.

    With --recipe, any TASK is run instead of the recipe's own tasks, and --features acts as --only.
    """
    given = {
        key: value for key, value in options.items() if value not in (None, (), {}) and value is not False
    }
    if "recipe" in given:
        if stray := [f"--{key.replace('_', '-')}" for key in _SYSTEM_OPTIONS if key in given]:
            raise click.UsageError(
                f"{stray[0]} cannot be used with --recipe. Change the recipe's systems with --set or --swap."
            )
        if features:
            given["only"] = [*given.get("only", ()), features]
        _run_recipe(format, tasks=tasks, workspace=workspace, **given)
        return
    if stray := [flag for key, flag in _RECIPE_OPTIONS.items() if key in given]:
        raise click.UsageError(f"{stray[0]} can only be used with --recipe.")
    if not tasks or features is None:
        raise click.UsageError("Name a task and pass --features, or pass --recipe.")
    from affectbench.actions.runs.running import boards_of_suites
    from affectbench.output.board_sheets import board_sheets
    from affectbench.output.run_sheets import result_sheets

    results = affectbench.run(tasks, features, workspace=workspace, **given)
    sheets = result_sheets(results)
    if format == "table":
        for board in boards_of_suites(tasks, results, workspace):
            sheets += board_sheets(board, format)
    show(format, results, *sheets)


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
@click.option(
    "--head", default="linear", show_default=True, metavar="SPEC", help="The head to train on each layer."
)
@_seeds_option
@metric_option
@split_option
@device_option
@scheduler_option
@format_option
@click.pass_obj
def layers(workspace: Path, /, task: str, format: str, **options: Any) -> None:
    """Score each layer of an encoder on a task or a suite, from one pass over the audio.

    No entry is stored. With many features, --head ridge is quicker than the default.
    """
    from affectbench.output.layer_sheets import layers_sheet

    result = affectbench.layers(task, workspace=workspace, **options)
    show(format, result, layers_sheet(result))
