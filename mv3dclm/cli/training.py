"""The command that makes models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy from msgspec.structs import replace

import mv3dclm
from mv3dclm.cli.options import Workers
from mv3dclm.cli.progress import shown_progress
lazy from mv3dclm.training.recipe import FULL, QUICK


def train(
    sets: Annotated[list[Path], Argument(help="Rendered sets.")],
    output: Annotated[Path, Option("--output", "-o", help="The model's file. A stopped run goes on.")],
    quick: Annotated[bool, Option("--quick", help="A small recipe that ends in minutes.")] = False,
    keep_networks: Annotated[
        bool | None,
        Option(
            "--keep-networks/--train-networks",
            help="Adapt the shipped detector and start network, or train new ones.",
            show_default="keep, for fewer than 30 scanned people",
        ),
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    workers: Workers = 1,
    work: Annotated[Path | None, Option(help="Keep the finished stages in this folder, for later runs.")] = None,
) -> None:
    """Train a model from rendered sets."""
    recipe = replace(QUICK if quick else FULL, seed=seed)
    with shown_progress() as progress:
        mv3dclm.train(
            sets, output, recipe=recipe, keep_networks=keep_networks, workers=workers, work=work, progress=progress
        )
