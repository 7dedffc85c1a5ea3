"""What speed.py times in a process of its own. It also runs in MediaPipe's environment, on Python 3.12."""

import csv
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

WARM_UP_FRAMES = 5


def frames(source: Path) -> Iterator[np.ndarray]:
    """RGB, decoded one at a time, so that each finds the processor's caches as a real program would leave them."""
    if source.is_dir():
        yield from (cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted(source.glob("*.jpg")))
        return
    import av

    with av.open(source) as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))


def mediapipe(faces: int, is_still: bool) -> Callable[[np.ndarray], list]:
    """Video gets its faster model, which is its default. Stills get the more accurate one."""
    import mediapipe

    mesh = mediapipe.solutions.face_mesh.FaceMesh(is_still, faces, refine_landmarks=is_still)
    return lambda rgb: mesh.process(rgb).multi_face_landmarks or []


def ours(faces: int, is_still: bool, method: str) -> Callable[[np.ndarray], list]:
    import mv3dclm
    from mv3dclm.workers import use_one_thread

    use_one_thread()
    if is_still:
        return lambda rgb: mv3dclm.detect(rgb, method=method)
    return mv3dclm.Tracker(faces=faces, method=method).update


def timed(process: Callable[[np.ndarray], list], pictures: Iterable[np.ndarray]) -> dict[str, float]:
    cpu_s, faces = [], 0
    for rgb in pictures:
        start_s = time.process_time()
        faces += len(process(rgb))
        cpu_s.append(time.process_time() - start_s)
    return {"ms": 1e3 * float(np.mean(cpu_s[WARM_UP_FRAMES:])), "frames": len(cpu_s), "faces": faces / len(cpu_s)}


def time_calls(who: str, faces: str, most_frames: str, source: str) -> None:
    is_still = Path(source).is_dir()
    process = mediapipe(int(faces), is_still) if who == "mediapipe" else ours(int(faces), is_still, who)
    print(json.dumps(timed(process, islice(frames(Path(source)), int(most_frames)))))


def write_mediapipe_table(video: str, table: str) -> None:
    """The script that a user of MediaPipe would write: decode, track, and save 68 points in 2D and 3D."""
    process = mediapipe(1, False)
    with Path(table).open("w", newline="", buffering=1) as file:
        writer = csv.writer(file)
        writer.writerow(["frame", "success", *(f"{axis}_{point}" for point in range(68) for axis in "xyz")])
        for number, rgb in enumerate(frames(Path(video)), 1):
            height, width = rgb.shape[:2]
            points = [point for face in process(rgb) for point in face.landmark[:68]]
            cells = [f"{value:.2f}" for p in points for value in (p.x * width, p.y * height, p.z * width)]
            writer.writerow([number, int(bool(points)), *cells])


if __name__ == "__main__":
    {"calls": time_calls, "table": write_mediapipe_table}[sys.argv[1]](*sys.argv[2:])
