"""Make the demo video from `render_jobs/demo.toml`, and the README's picture of it being tracked.

python tools/make_demo.py video|picture
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import mv3dclm
from mv3dclm.files import shipped
from mv3dclm.media.overlay import draw_faces
from mv3dclm.media.pictures import write_picture
from mv3dclm.media.sources import open_source
from mv3dclm.media.video_writer import VideoWriter
from mv3dclm.tracking.demo import FOV_DEG
from mv3dclm.workers import use_one_thread

VIDEO = shipped("demo.mp4")
PICTURE = Path(__file__).parent.parent / "docs" / "images" / "turn.png"
SHOWN_FRAMES = (39, 62, 80, 98, 119)
CELL_PX = (250, 320)
SKULL_HEAD_MM = np.array([[0.0, 0.0, 45.0]])


def make_video() -> None:
    with TemporaryDirectory() as folder:
        rendered = mv3dclm.render("demo", folder)
        rate_hz = rendered.manifest.job.sequence.rate_hz
        with VideoWriter(VIDEO, rate_hz, crf=23) as video:
            for index, sample in enumerate(rendered):
                video.write(sample.picture, index / rate_hz)


def make_picture() -> None:
    tracker, cells = mv3dclm.Tracker(fov_deg=FOV_DEG), []
    with open_source(VIDEO, colour=True) as frames:
        for frame in frames:
            faces = tracker.update(frame.grey, frame.time_s)
            if frame.number in SHOWN_FRAMES:
                draw_faces(frame.pixels, faces, tracker.model.scheme, tracker.camera)
                centre_x = tracker.camera.project(faces[0].pose.apply(SKULL_HEAD_MM))[0, 0]
                cells.append(cv2.getRectSubPix(frame.pixels, CELL_PX, (round(centre_x) + 0.5, CELL_PX[1] / 2 - 0.5)))
    write_picture(PICTURE, np.hstack(cells))


if __name__ == "__main__":
    makers = {"video": make_video, "picture": make_picture}
    if len(sys.argv) != 2 or sys.argv[1] not in makers:
        sys.exit(__doc__)
    use_one_thread()
    makers[sys.argv[1]]()
