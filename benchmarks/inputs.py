"""Videos for speed.py, made from one with a face."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from mv3dclm.media.video import Video
from mv3dclm.media.video_writer import VideoWriter

RATE_HZ = 30


def _written(path: Path, pictures: Iterable[np.ndarray]) -> Path:
    if not path.exists():
        with VideoWriter(path, RATE_HZ) as writer:
            for number, picture in enumerate(pictures):
                writer.write(np.ascontiguousarray(picture), number / RATE_HZ)
    return path


def mosaic(source: Path, folder: Path, rows: int, columns: int, height_px: int, frames: int = 300) -> Path:
    """The video side by side with itself, in a frame of this height."""
    with Video(source, colour=True) as video:
        tiled = (np.tile(frame.pixels, (rows, columns, 1)) for frame in islice(video, frames))
        sized = (cv2.resize(each, (2 * round(height_px * each.shape[1] / len(each) / 2), height_px)) for each in tiled)
        return _written(folder / f"{source.stem}-{rows}x{columns}-{height_px}-{frames}.mp4", sized)


def clutter(folder: Path, width_px: int, height_px: int, frames: int = 300) -> Path:
    """A pan over random shapes."""
    rng, wall = np.random.default_rng(0), np.full((height_px, width_px + 2 * frames, 3), 128, np.uint8)
    for _ in range(1500):
        centre, axes = rng.integers(wall.shape[1::-1]).tolist(), (height_px * 0.15 * rng.random(2) ** 3).astype(int)
        cv2.ellipse(wall, centre, axes.tolist(), rng.uniform(0, 180), 0, 360, rng.integers(256, size=3).tolist(), -1)
    wall = cv2.GaussianBlur(wall, (0, 0), 1)
    return _written(folder / f"clutter-{height_px}.mp4", (wall[:, 2 * n : 2 * n + width_px] for n in range(frames)))
