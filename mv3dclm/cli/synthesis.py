"""The commands that make heads, sets and models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import mv3dclm
from mv3dclm.cli.options import Scheduler, Workers
from mv3dclm.cli.progress import shown_progress


def render(
    job: Annotated[str, Argument(help="A TOML file, or the name of a shipped job, such as quick or faces.")],
    output: Annotated[Path, Option("--output", "-o", help="The set's folder. A stopped run goes on there.")],
    heads: Annotated[Path | None, Option(help="A head library.", show_default="the starter head")] = None,
    count: Annotated[int | None, Option(min=1, help="Samples, in place of the job's.")] = None,
    seed: Annotated[int | None, Option(min=0, help="A seed, in place of the job's.")] = None,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Render a labelled set."""
    with shown_progress() as progress:
        mv3dclm.render(
            job, output, heads=heads, count=count, seed=seed, workers=workers, scheduler=scheduler, progress=progress
        )
