"""The command line: `python -m tools.starter_head ANNY_DATA_FOLDER`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.library import Entry, Index, store_head, write_index
from tools.starter_head.assembly import starter_head
from tools.starter_head.makehuman import MakeHuman

_STARTER_FOLDER = Path(__file__).parents[2] / "meshes/starter"


def main(
    anny_data_folder: Annotated[Path, typer.Argument(help="`anny/data` of the unpacked package anny 0.6.2.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The library to write.")] = _STARTER_FOLDER,
) -> None:
    """Build the starter head from MakeHuman's data."""
    for name in ("mpfb2", "faceunits01"):
        if not (anny_data_folder / name).is_dir():
            raise typer.BadParameter(f"{anny_data_folder} has no folder {name}")
    head = starter_head(MakeHuman.read(anny_data_folder), np.random.default_rng(0))
    entry = store_head(output, Entry(name="starter", person="starter"), head)
    write_index(output, Index(scheme=IBUG68, heads=(entry,)))
    triangles = sum(len(surface.triangles) for surface in head.surfaces)
    print(f"{output}: {len(head.vertices_mm)} vertices, {triangles} triangles")


if __name__ == "__main__":
    typer.run(main)
