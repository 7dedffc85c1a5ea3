"""A set's samples as exports describe them, without their pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.geometry.face import Jaw
from mv3dclm.heads.library import Entry
from mv3dclm.synth.dataset import RenderedSet, SplitName
from mv3dclm.synth.labels import Labels, Visibility


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    index: int
    file: str
    split: SplitName
    entry: Entry
    labels: Labels
    points_px: Floats
    visibility: Pixels
    size_px: tuple[int, int]

    @property
    def box_px(self) -> Floats | None:
        """Left, top, width and height of the points within the picture, whose corner is 0. None: all are outside."""
        if (self.visibility == Visibility.OUTSIDE).all():
            return None
        low, high = np.clip(np.array([self.points_px.min(axis=0), self.points_px.max(axis=0)]) + 0.5, 0, self.size_px)
        return np.append(low, high - low)

    @property
    def flags(self) -> Pixels:
        """COCO's: 2 visible, 1 hidden, 0 outside the picture."""
        return (self.visibility != Visibility.OUTSIDE).astype(np.uint8) + (self.visibility == Visibility.VISIBLE)

    @property
    def identity(self) -> dict[str, str | int]:
        scan = {"person": self.entry.person, "expression": self.entry.expression, "head": self.entry.name}
        return {"split": self.split, **scan, "rendered_person": int(self.labels.person)}

    @property
    def truth(self) -> dict[str, str]:
        """Columns with the names and units of the tracker's table."""
        pose, camera = self.labels.pose, self.labels.camera

        def by_axis(axes: str, points: Floats) -> dict[str, str]:
            columns = zip(axes, points.T.tolist(), strict=True)
            return {f"{axis}_{n}": f"{value:.2f}" for axis, values in columns for n, value in enumerate(values)}

        def named(names: str, *values: float) -> dict[str, str]:
            return {name: f"{value:.5f}" for name, value in zip(names.split(), values, strict=True)}

        return (
            by_axis("xy", self.points_px)
            | named("pose_Rx pose_Ry pose_Rz pose_Tx pose_Ty pose_Tz", *pose.euler_xyz_rad, *pose.translation_mm)
            | by_axis("XYZ", self.labels.points_3d_mm)
            | named("yaw_deg pitch_deg roll_deg", *pose.yaw_pitch_roll_deg)
            | named("fx fy cx cy", *camera.focal_px, *camera.centre_px)
            | {f"v_{n}": str(int(flag == 2)) for n, flag in enumerate(self.flags)}
        )


def record_of(rendered: RenderedSet, index: int, jaw: Jaw) -> Record:
    job, (shard, row) = rendered.manifest.job, rendered.locate(index)
    labels = shard.labels_of(row)
    fixed = jaw == "fixed"
    return Record(
        index=index,
        file=f"{index:0{max(6, len(str(job.count - 1)))}d}.{job.sensor.format}",
        split="test" if shard.is_test[row] else "train",
        entry=rendered.manifest.heads[int(labels.head)],
        labels=labels,
        points_px=(labels.fixed_px if fixed else labels.points_px).astype(float),
        visibility=labels.fixed_visibility if fixed else labels.visibility,
        size_px=job.camera.size_px,
    )


def records(rendered: RenderedSet, jaw: Jaw, split: SplitName | None) -> Iterator[Record]:
    return (record_of(rendered, index, jaw) for index in rendered.indices(split))
