"""The label files of other tools. Each is written as a stream, so that memory does not grow with the set."""

import csv
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, TextIO

import numpy as np

from mv3dclm.geometry.scheme import Scheme
from mv3dclm.synth.dataset import SplitName
from mv3dclm.synth.records import Record

type Format = Literal["csv", "coco", "yolo", "pts", "dlib"]


@dataclass(frozen=True, slots=True)
class Export:
    folder: Path
    destination: Path
    """Where the files go once all are written."""
    scheme: Scheme
    splits: tuple[SplitName, ...]
    records: Callable[[SplitName | None], Iterable[Record]]

    @property
    def point_names(self) -> list[str]:
        """Padded, because dlib sorts them as text."""
        return [f"{point:0{max(2, len(str(self.scheme.count - 1)))}d}" for point in range(self.scheme.count)]


def picture_path(format: Format, record: Record) -> Path:
    return Path("images", record.split if format == "yolo" else "", record.file)


def write_table(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    with _text_file(path) as file:
        table = csv.writer(file, lineterminator="\n")
        for number, row in enumerate(rows):
            table.writerows([row.values()] if number else [row.keys(), row.values()])


def _text_file(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", newline="")


def _csv(export: Export) -> None:
    rows = ({"file": record.file} | record.truth | record.identity for record in export.records(None))
    write_table(export.folder / "truth.csv", rows)


def _coco(export: Export) -> None:
    def image(record: Record) -> dict[str, object]:
        width, height = record.size_px
        return {"id": record.index + 1, "file_name": record.file, "width": width, "height": height, **record.identity}

    def annotation(record: Record, box_px: list[float]) -> dict[str, object]:
        left, top, width, height = box_px
        points = zip(record.points_px.clip(0).round(2).tolist(), record.flags.tolist(), strict=True)
        corners = (left, top, left + width, top, left + width, top + height, left, top + height)
        return {
            "id": record.index + 1,
            "image_id": record.index + 1,
            "category_id": 1,
            "bbox": box_px,
            "area": round(width * height, 2),
            "iscrowd": 0,
            "segmentation": [[round(value, 2) for value in corners]],
            "keypoints": [value for point, flag in points for value in ((*point, flag) if flag else (0, 0, 0))],
            "num_keypoints": int(np.count_nonzero(record.flags)),
        }

    skeleton = [[start + 1, end + 1] for line in export.scheme.lines for start, end in pairwise(line)]
    face = {"id": 1, "name": "face", "supercategory": "person", "keypoints": export.point_names, "skeleton": skeleton}
    for split in export.splits:
        boxed = ((record, record.box_px) for record in export.records(split))
        lists: dict[str, Iterable[object]] = {
            "licenses": [],
            "categories": [face],
            "images": map(image, export.records(split)),
            "annotations": (annotation(record, box.round(2).tolist()) for record, box in boxed if box is not None),
        }
        with _text_file(export.folder / f"{split}.json") as file:
            file.write('{"info": {"description": "Heads rendered by mv3dclm"}')
            for name, items in lists.items():
                file.write(f',\n"{name}": [')
                file.writelines(f"{',' if number else ''}\n{json.dumps(item)}" for number, item in enumerate(items))
                file.write("]")
            file.write("}\n")


def _yolo(export: Export) -> None:
    for record in export.records(None):
        with _text_file((export.folder / "labels" / record.split / record.file).with_suffix(".txt")) as file:
            if (box_px := record.box_px) is not None:
                corner, size = box_px.reshape(2, 2) / record.size_px
                points = zip(((record.points_px + 0.5) / record.size_px).clip(0, 1), record.flags, strict=True)
                cells = [f"{x:.6f} {y:.6f} {flag}" if flag else "0 0 0" for (x, y), flag in points]
                print(0, *(f"{value:.6f}" for value in (*(corner + size / 2), *size)), *cells, file=file)
    settings = {
        "path": export.destination.resolve().as_posix(),
        "train": f"images/{export.splits[0]}",
        "val": f"images/{export.splits[-1]}",
        "names": ["face"],
        "kpt_shape": [export.scheme.count, 3],
        "flip_idx": export.scheme.mirror,
    }
    with _text_file(export.folder / "data.yaml") as file:  # A JSON value is YAML too.
        file.writelines(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items() if value)


def _pts(export: Export) -> None:
    for record in export.records(None):
        with _text_file(export.folder / picture_path("pts", record).with_suffix(".pts")) as file:
            points = (f"{x:.3f} {y:.3f}" for x, y in (record.points_px + 1).tolist())
            print("version: 1", f"n_points: {export.scheme.count}", "{", *points, "}", sep="\n", file=file)


def _dlib(export: Export) -> None:
    names = export.point_names
    for split in export.splits:
        with _text_file(export.folder / f"{split}.xml") as file:
            file.write('<?xml version="1.0" encoding="UTF-8"?>\n<dataset>\n<name>mv3dclm</name>\n<images>\n')
            for record in export.records(split):
                file.write(f'<image file="{picture_path("dlib", record).as_posix()}">\n')
                if record.box_px is not None:
                    points = np.rint(record.points_px).clip(0, np.subtract(record.size_px, 1)).astype(int)
                    (left, top), (width, height) = points.min(axis=0), np.ptp(points, axis=0) + 1
                    file.write(f'<box top="{top}" left="{left}" width="{width}" height="{height}">\n')
                    parts = zip(names, points.tolist(), record.flags, strict=True)
                    file.writelines(f'<part name="{name}" x="{x}" y="{y}"/>\n' for name, (x, y), flag in parts if flag)
                    file.write("</box>\n")
                file.write("</image>\n")
            file.write("</images>\n</dataset>\n")


WRITERS: dict[Format, Callable[[Export], None]] = {
    "csv": _csv,
    "coco": _coco,
    "yolo": _yolo,
    "pts": _pts,
    "dlib": _dlib,
}
