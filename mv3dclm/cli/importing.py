"""The command that makes head libraries."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import mv3dclm
from mv3dclm.cli.options import Workers
from mv3dclm.cli.progress import shown_progress
from mv3dclm.errors import InputError
from mv3dclm.importing.limits import DEFAULT_TRIANGLES, FEWEST_TRIANGLES
lazy from mv3dclm.importing.importer import Imported


def import_heads(
    sources: Annotated[
        list[Path], Argument(help="OBJ, PLY, glTF or GLB files; folders of them; CSV manifests; ICT-FaceKit.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The library's folder. Heads already there stay.")],
    scheme: Annotated[Path | None, Option(help="Your own landmark scheme.", show_default="iBUG 68")] = None,
    unit_mm: Annotated[
        float | None, Option(help="Millimetres in one unit of the scans.", show_default="from the face's size")
    ] = None,
    first_index: Annotated[
        int, Option(min=0, max=1, help="The number of the first vertex or triangle in landmark files.")
    ] = 0,
    max_triangles: Annotated[
        int, Option(min=FEWEST_TRIANGLES, help="Larger scans are reduced to this.")
    ] = DEFAULT_TRIANGLES,
    complete: Annotated[bool, Option(help="Give a scan of the face alone a skull and a neck.")] = True,
    workers: Workers = 1,
) -> None:
    """Turn scans into a head library: upright, in millimetres, landmarked."""
    with shown_progress() as progress:
        report = mv3dclm.import_heads(
            sources,
            output,
            scheme=scheme,
            unit_mm=unit_mm,
            first_index=first_index,
            max_triangles=max_triangles,
            complete=complete,
            workers=workers,
            progress=progress,
            announce=_announce,
        )
    for head in report.unsure:
        _say(f"Unsure of {head.entry.name}: {'; '.join(head.record.doubts)}. See {head.preview}")
    summary = f"{len(report.heads)} imported, {len(report.unsure)} of them unsure; {len(report.failures)} failed."
    _say(summary + (f" Previews are in {output / 'previews'}" if report.heads else ""))
    if report.failures:
        raise Exit(1)


def _announce(outcome: Imported | InputError) -> None:
    if isinstance(outcome, InputError):
        _say(f"mv3dclm: {outcome}")
    else:
        _say(f"{outcome.entry.name}: {'; '.join(outcome.record.notes) or 'imported'}")


def _say(line: str) -> None:
    print(line, file=sys.stderr)
