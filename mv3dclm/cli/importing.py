"""The command that makes head libraries."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import mv3dclm
from mv3dclm.cli.progress import shown_progress


def import_heads(
    sources: Annotated[list[Path], Argument(help="Asset packs.")],
    output: Annotated[Path, Option("--output", "-o", help="The library's folder.")],
) -> None:
    """Turn heads into a library: upright, in millimetres, landmarked."""
    with shown_progress() as progress:
        mv3dclm.import_heads(sources, output, progress=progress)
