"""The commands that measure."""

import json
import math
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Column, Table

import mv3dclm
from mv3dclm.cli.options import ModelFile
from mv3dclm.cli.progress import say, shown_progress
from mv3dclm.cli.tracking import Method
from mv3dclm.fit.methods import DEFAULT_METHOD
lazy from mv3dclm.studies.comparison import EXPERIMENTS
lazy from mv3dclm.studies.metrics import Errors, mean

LabelledJaw = Annotated[Literal["outline", "fixed"], Option("--jaw", help="What the labels' jaw means.")]


def _known_experiments(names: list[str] | None) -> list[str] | None:
    if any(name not in EXPERIMENTS for name in names or ()):
        raise BadParameter(f"choose from {', '.join(EXPERIMENTS)}")
    return names


def _print_tables(errors: Errors) -> None:
    summary, bands = errors.summary(), errors.by_yaw()
    table = Table(
        "", *(Column(name, justify="right") for name in ("all", *(f"yaw {band}" for band in bands))), box=box.SIMPLE
    )
    for name in "frames", *errors.by_frame():
        if not math.isnan(summary[name]):
            table.add_row(
                name, *(format(each[name], "d" if name == "frames" else ".3f") for each in (summary, *bands.values()))
            )
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    if regions := errors.by_region():
        console.print("mean_de by region:", ", ".join(f"{name} {mean(values):.3f}" for name, values in regions.items()))


def evaluate(
    labelled: Annotated[
        Path, Argument(metavar="DIR", help="A rendered set, a folder with truth.csv, or pictures with .pts files.")
    ],
    output: Annotated[Path | None, Option("--output", "-o", help="A folder for the tables and the curves.")] = None,
    method: Method = DEFAULT_METHOD,
    model: ModelFile = None,
    jaw: LabelledJaw = "outline",
    split: Annotated[Literal["train", "test"] | None, Option(help="One split of a rendered set.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a model against labels."""
    with shown_progress() as progress:
        errors = mv3dclm.evaluate(labelled, output, model=model, method=method, jaw=jaw, split=split, progress=progress)
    if as_json:
        print(json.dumps({name: value for name, value in errors.summary().items() if not math.isnan(value)}))
    else:
        _print_tables(errors)


def compare(
    output: Annotated[Path, Option("--output", "-o", help="A folder for report.html, its tables and its figures.")],
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help="Labelled folders or videos.", show_default="renders")
    ] = None,
    experiments: Annotated[
        list[str] | None,
        Option("--experiment", callback=_known_experiments, help="views, optimisers, experts or lighting; repeatable."),
    ] = None,
    optimisers: Annotated[
        list[str] | None, Option("--optimiser", metavar="FILE.py:NAME", help="Run your own function too; repeatable.")
    ] = None,
    model: ModelFile = None,
    jaw: LabelledJaw = "outline",
    seed: Annotated[int, Option(min=0, help="Of the starts and the test renders.")] = 0,
    quick: Annotated[bool, Option("--quick", help="Small samples, within two minutes.")] = False,
    heads: Annotated[Path | None, Option(help="The library to render.", show_default="the starter head")] = None,
    cache: Annotated[
        Path | None, Option(help="A folder that keeps renders and small models.", show_default="the user's cache")
    ] = None,
    workers: Annotated[int, Option(min=1, help="Processes that render and train. Fits are timed in one.")] = 1,
) -> None:
    """Run the methods of both papers side by side, and write a report."""
    with shown_progress() as progress:
        mv3dclm.compare(
            inputs or (),
            output,
            experiments=experiments or (),
            optimisers=optimisers or (),
            model=model,
            jaw=jaw,
            seed=seed,
            quick=quick,
            heads=heads,
            cache=cache,
            workers=workers,
            progress=progress,
        )
    say(f"Wrote {output / 'report.html'}")
