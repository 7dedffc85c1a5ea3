"""The commands that render sets and export them."""

import sys
from pathlib import Path
from typing import Annotated, Literal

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
    device: Annotated[int | None, Option(min=0, help="The EGL device.", show_default="the first GPU, if any")] = None,
) -> None:
    """Render a labelled set. docs/rendering.md lists a job's settings."""
    with shown_progress() as progress:
        mv3dclm.render(
            job,
            output,
            heads=heads,
            count=count,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            device=device,
            progress=progress,
            report=lambda line: print(line, file=sys.stderr),
        )


def export(
    rendered: Annotated[Path, Argument(metavar="DIR", help="A rendered set.")],
    output: Annotated[Path, Option("--output", "-o", help="A folder. An earlier export there is replaced.")],
    format: Annotated[Literal["csv", "coco", "yolo", "pts", "dlib"], Option(help="The layout to write.")] = "csv",
    jaw: Annotated[Literal["outline", "fixed"], Option(help="The visible outline, or fixed points.")] = "outline",
    split: Annotated[Literal["train", "test"] | None, Option(help="Only this split.", show_default="both")] = None,
    maps: Annotated[bool, Option("--maps", help="Also masks, and any depth maps, normals and strips.")] = False,
) -> None:
    """Write a rendered set for other tools."""
    with shown_progress() as progress:
        mv3dclm.export(rendered, output, format=format, jaw=jaw, split=split, maps=maps, progress=progress)
    print(f"Wrote {output}", file=sys.stderr)
