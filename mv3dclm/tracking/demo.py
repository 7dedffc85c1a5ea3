"""Tracking the rendered video that ships in the package."""

from pathlib import Path

from mv3dclm.files import shipped
from mv3dclm.tracking.recording import track_file
from mv3dclm.tracking.summary import Summary
from mv3dclm.workers import Progress, silent

TABLE, OVERLAY, PLOT = "demo.csv", "demo_overlay.mp4", "demo_pose.png"
FOV_DEG = 65.24  # That of render_jobs/demo.toml.


def demo(
    output: Path | str = "mv3dclm-demo", *, model: Path | str | None = None, progress: Progress = silent
) -> Summary:
    """Write the table, the overlay and the pose plot into the folder `output`."""
    folder = Path(output)
    return track_file(
        shipped("demo.mp4"),
        folder / TABLE,
        overlay=folder / OVERLAY,
        plot=folder / PLOT,
        model=model,
        fov_deg=FOV_DEG,
        progress=progress,
    )
