"""The commands that fit faces."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Exit, Option

import mv3dclm
from mv3dclm.cli.options import ModelFile, Scheduler, Workers
from mv3dclm.cli.progress import say, shown_progress
from mv3dclm.fit.methods import DEFAULT_METHOD, METHODS
lazy from mv3dclm.media.columns import GROUPS
lazy from mv3dclm.media.sources import video_files
lazy from mv3dclm.tracking.demo import OVERLAY, PLOT, TABLE


def _known_method(name: str) -> str:
    if name not in METHODS:
        raise BadParameter(f"choose from {', '.join(METHODS)}")
    return name


def _finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise BadParameter("must be a finite number")
    return value


def _number(*names: str, **settings: Any) -> Any:
    return Option(*names, callback=_finite, **settings)


Method = Annotated[str, Option(callback=_known_method, help=f"One of {', '.join(METHODS)}.")]
CameraFile = Annotated[Path | None, Option("--camera", help="OpenCV's calibration file: YAML, JSON or XML.")]
Fov = Annotated[float | None, _number("--fov", min=1, max=150, metavar="DEG", help="The horizontal field of view.")]
JawKind = Annotated[Literal["outline", "fixed"], Option("--jaw", help="The visible outline, or fixed points.")]
Threshold = Annotated[
    float | None,
    _number(min=0, max=1, help="The least confidence of a success. Lower it for masks.", show_default="0.5"),
]
MinFace = Annotated[
    float | None,
    _number("--min-face", min=1, metavar="PX", help="The smallest face to search for.", show_default="about 36"),
]
Columns = Annotated[
    str | None,
    Option(
        metavar="GROUP,...",
        help="From pose, points, points_3d, params, angles, view, visible and measures, in the order given.",
        show_default="all but measures",
    ),
]


def _shared(columns: str | None, **options: Any) -> dict[str, Any]:
    """The options that were given, as the library takes them."""
    if options["camera"] is not None and options["fov_deg"] is not None:
        raise BadParameter("give one of them, not both", param_hint="--camera and --fov")
    if columns is not None:
        options["columns"] = [name.strip() for name in columns.split(",")]
        if not set(options["columns"]) <= set(GROUPS):
            raise BadParameter(f"choose from {', '.join(GROUPS)}", param_hint="--columns")
    return {name: value for name, value in options.items() if value is not None}


def track(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Videos, folders of videos, folders of numbered pictures, or camera:0."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The CSV table; for several videos, a folder.")],
    overlay: Annotated[
        Path | None, Option(metavar="FILE.mp4", help="Draw the fits. A batch writes NAME_FILE.mp4.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Plot the pose. A batch writes NAME_FILE.png.")
    ] = None,
    faces: Annotated[str, Option(metavar="N|all", help="How many faces to track.")] = "1",
    start: Annotated[float | None, _number(min=0, metavar="SECONDS", help="Begin at this time.")] = None,
    end: Annotated[float | None, _number(min=0, metavar="SECONDS", help="Stop before this time.")] = None,
    columns: Columns = None,
    camera: CameraFile = None,
    fov: Fov = None,
    jaw: JawKind = "outline",
    smoothing: Annotated[float, _number(min=0, help="A strength. 0 turns it off.")] = 1.0,
    threshold: Threshold = None,
    min_face: MinFace = None,
    method: Method = DEFAULT_METHOD,
    model: ModelFile = None,
    network: Annotated[bool, Option(help="Without, the networks only find the first faces.")] = True,
    fps: Annotated[float | None, _number(min=0.001, help="The rate of numbered pictures.", show_default="30")] = None,
    preview: Annotated[bool, Option("--preview", help="Show the fits in a window. Escape ends the run.")] = False,
    paced: Annotated[
        bool, Option("--paced", help="Replay a file in real time, dropping frames as a camera would.")
    ] = False,
    redo: Annotated[bool, Option("--redo", help="In a batch, also track what was finished before.")] = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Track faces in videos, and write a row for each face in each frame."""
    if not re.fullmatch(r"all|[1-9][0-9]{0,2}", faces):
        raise BadParameter("give a number from 1 to 999, or all", param_hint="--faces")
    if end is not None and end <= (start or 0):
        raise BadParameter("must be after the start", param_hint="--end")
    options = _shared(
        columns,
        overlay=overlay,
        plot=plot,
        faces=faces if faces == "all" else int(faces),
        start_s=start,
        end_s=end,
        picture_rate_hz=fps,
        camera=camera,
        fov_deg=fov,
        jaw=jaw,
        smoothing=smoothing,
        threshold=threshold,
        min_face_px=min_face,
        method=method,
        model=model,
        use_network=network,
    )
    live = next(filter(None, (re.fullmatch(r"camera:([0-9]{1,4})", each) for each in inputs)), None)
    first = Path(inputs[0])
    is_batch = len(inputs) > 1 or (not live and (output.is_dir() or (first.is_dir() and bool(video_files(first)))))
    if is_batch and (live or preview or paced):
        raise BadParameter("a camera, --preview and --paced need one input, and a file as the output")
    with shown_progress() as progress:
        options |= {"progress": progress, "report": say}
        if is_batch:
            batch = mv3dclm.track_files(inputs, output, redo=redo, workers=workers, scheduler=scheduler, **options)
            say(str(batch))
        else:
            recording = int(live[1]) if live else first
            say(str(mv3dclm.track_file(recording, output, preview=preview, paced=paced, **options)))
    if is_batch and batch.failures:
        raise Exit(1)


def detect(
    pictures: Annotated[list[Path], Argument(metavar="PICTURE_OR_FOLDER...", help="Pictures, or folders of them.")],
    output: Annotated[Path, Option("--output", "-o", help="The CSV table.")],
    overlay: Annotated[Path | None, Option(metavar="DIR", help="Draw the fits on copies in this folder.")] = None,
    columns: Columns = None,
    camera: CameraFile = None,
    fov: Fov = None,
    jaw: JawKind = "outline",
    threshold: Threshold = None,
    min_face: MinFace = None,
    method: Method = DEFAULT_METHOD,
    model: ModelFile = None,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Fit every face in each still."""
    options = _shared(
        columns,
        camera=camera,
        fov_deg=fov,
        jaw=jaw,
        threshold=threshold,
        min_face_px=min_face,
        method=method,
        model=model,
    )
    with shown_progress() as progress:
        summary = mv3dclm.detect_files(
            pictures,
            output,
            overlays=overlay,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            report=say,
            **options,
        )
    say(str(summary))
    if summary.failures:
        raise Exit(1)


def demo(
    output: Annotated[Path, Option("--output", "-o", help="A folder.")] = Path("mv3dclm-demo"),
    model: ModelFile = None,
) -> None:
    """Track a short rendered video, and write its table, overlay and pose plot."""
    with shown_progress() as progress:
        summary = mv3dclm.demo(output, model=model, progress=progress)
    say(f"Tracked {summary.frames_with_faces} of {summary.frames} frames. Wrote:")
    for name in (TABLE, OVERLAY, PLOT):
        say(f"  {output / name}")
