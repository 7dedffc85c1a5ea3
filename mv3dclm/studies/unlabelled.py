"""Opening videos that have no labels. The default tracker, with its networks, stands in for the truth."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from mv3dclm.errors import InputError
from mv3dclm.geometry.camera import Camera
from mv3dclm.media.paths import short_names
from mv3dclm.media.sources import open_source, video_files
from mv3dclm.model.values import Model
from mv3dclm.studies.material import Label, Material, Shot
from mv3dclm.studies.truth import Truth, Truths
from mv3dclm.tracking.tracker import Tracker
from mv3dclm.workers import Progress


def _tracked(video: Path, model: Model, most_frames: int | None, progress: Progress) -> dict[int, Truth]:
    tracker, truths, found = Tracker(model=model, smoothing=0), Truths(model, "outline"), {}
    with open_source(video, colour=False) as source:
        for frame in source:
            for face in tracker.update(frame.grey, frame.time_s):
                found[frame.number] = truths(tracker.camera, face.points, face.pose.rotation, face.points_3d)
            progress(f"Tracking {video.name}", frame.number, source.expected_frames)
            if found and most_frames and frame.number - next(iter(found)) + 1 >= most_frames:
                break
    if not found:
        raise InputError(f"{video}: no face was found in it")
    return found


def open_unlabelled(
    paths: Sequence[Path], model: Model, progress: Progress, most_clips: int | None, most_frames: int | None
) -> Material:
    """Videos, folders of them, and folders of numbered pictures, each from its first face to its last."""
    videos = list(dict.fromkeys(each for path in paths for each in (path.is_dir() and video_files(path)) or [path]))
    videos = videos[:most_clips]
    clips = [_tracked(video, model, most_frames, progress) for video in videos]
    names = short_names(videos)

    def shots() -> Iterator[Shot]:
        for video, name, truths in zip(videos, names, clips, strict=True):
            with open_source(video, colour=False) as source:
                for frame in islice(source, min(truths) - 1, max(truths)):
                    label = Label(name, frame.number, name, truths.get(frame.number))
                    yield Shot(label, frame.grey, Camera.for_video(*frame.grey.shape[::-1]), frame.time_s)

    count = sum(max(truths) - min(truths) + 1 for truths in clips)
    title = ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
    return Material(name=title, shots=shots, count=count, is_video=True, is_labelled=False)
