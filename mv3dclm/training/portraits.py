"""The rendered sets as training reads them: square grey tiles around each head, in files that workers share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from mv3dclm.files import replacing
from mv3dclm.fit.sight import Picture, Sight, halved
from mv3dclm.geometry.arrays import Bools, Floats, Ints, Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose, rotation_from_vector
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.geometry.views import view_angles
from mv3dclm.synth.dataset import RenderedSet, Shard
from mv3dclm.synth.labels import Visibility
from mv3dclm.training.shape import Reference, vertices_mm
from mv3dclm.workers import Progress

TILE_PX = 192
_FINEST_MM_PER_PX, _SHRUNK_MM_PER_PX = 1.2, 1.4
_HELD_OUT_EVERY = 20
_MOST_SCENERY = 8000
_FLIP = np.array([-1.0, 1, 1])


@dataclass(frozen=True, slots=True, eq=False)
class Portrait:
    grey: Pixels
    regions: Pixels
    """The `Region` of every second pixel, in both directions."""
    camera: Camera
    pose: Pose
    """Of the head aligned to the shape model, whose size is the mean's."""
    rays: Floats
    """(n, 3) to the points, with the jaw on the outline."""
    visibility: Pixels

    @property
    def picture(self) -> Picture:
        return Picture(self.grey, self.camera)

    def mirrored(self, mirror: Sequence[int] | Ints) -> Portrait:
        centre_x, centre_y = self.camera.centre_px
        return Portrait(
            np.asarray(cv2.flip(self.grey, 1)),
            self.regions[:, ::-1],
            replace(self.camera, centre_px=(TILE_PX - 1 - centre_x, centre_y)),
            Pose(self.pose.rotation * _FLIP * _FLIP[:, None], self.pose.translation_mm * _FLIP),
            self.rays.take(mirror, axis=0) * _FLIP,
            self.visibility.take(mirror),
        )

    def missed_sight(self, rng: Generator, shift_mm: float, zoom: float, roll_rad: float) -> Sight:
        """A sight that is off by random errors with these deviations."""
        across, down, nearer, roll = rng.standard_normal(4).tolist()
        true = Sight.of(self.pose)
        per_mm = shift_mm / true.distance_mm
        turn = rotation_from_vector(down * per_mm, across * per_mm, roll * roll_rad)
        return Sight(true.rotation @ turn, true.distance_mm * math.exp(nearer * zoom))


def _record(scheme: Scheme) -> np.dtype:
    n = scheme.count
    return np.dtype(
        [
            *(("rotation", "f8", (3, 3)), ("translation_mm", "f8", 3), ("lens_px", "f8", 4), ("rays", "f4", (n, 3))),
            *(("yaw_pitch_deg", "f4", 2), ("visibility", "u1", n), ("fixed_visibility", "u1", n), ("held_out", "?")),
        ]
    )


def store_portraits(sets: Sequence[RenderedSet], reference: Reference, folder: Path, progress: Progress) -> None:
    """The samples of the test split are left out."""
    count, done, labels, scenery = sum(map(len, sets)), 0, [], list[Pixels]()
    with (folder / "tiles.u8").open("wb") as tiles, (folder / "regions.u8").open("wb") as regions:
        for shard in (shard for each in sets for shard in each.shards()):
            rows = np.flatnonzero(~shard.is_test)
            labels.append(records := _records(shard, reference, sets[0].manifest.scheme)[rows])
            for row, record in zip(rows.tolist(), records, strict=True):
                grey, mask = _tile(shard, row, record)
                tiles.write(grey.tobytes())
                regions.write(mask[::2, ::2].tobytes())
            scenery += shard.scenery()[: _MOST_SCENERY - len(scenery)]
            progress("Reading the sets", done := done + len(shard), count)
    np.save(folder / "scenery.npy", np.array(scenery))
    with replacing(folder / "labels.npy") as scratch:
        np.save(scratch, np.concatenate(labels))


def _records(shard: Shard, reference: Reference, scheme: Scheme) -> np.ndarray:
    labels, records = shard.labels, np.zeros(len(shard), _record(scheme))
    aligned = reference.align(vertices_mm(labels)[0])
    records["rotation"] = rotations = labels.rotation @ aligned.rotations.mT
    records["translation_mm"] = aligned.scales[:, None] * labels.translation_mm - np.matvec(
        rotations, aligned.shifts_mm
    )
    records["lens_px"] = np.hstack([labels.focal_px, labels.centre_px])
    records["rays"][..., :2] = (labels.points_px - labels.centre_px[:, None]) / labels.focal_px[:, None]
    records["rays"][..., 2] = 1
    records["yaw_pitch_deg"] = [view_angles(Pose(each["rotation"], each["translation_mm"]))[:2] for each in records]
    records["visibility"], records["fixed_visibility"] = labels.visibility, labels.fixed_visibility
    records["held_out"] = labels.person % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
    return records


def _tile(shard: Shard, row: int, record: np.void) -> tuple[Pixels, Pixels]:
    """Crop to the head, and move the record's lens with the crop. Only a needlessly fine picture is resampled."""
    grey, mask = (np.asarray(cv2.imdecode(shard.encoded(n, row), cv2.IMREAD_GRAYSCALE)) for n in ("picture", "mask"))
    lens_px, origin_mm = record["lens_px"], record["translation_mm"]
    if (mm_per_px := origin_mm[2] / lens_px[0]) < _FINEST_MM_PER_PX:
        zoom = mm_per_px / _SHRUNK_MM_PER_PX
        grey = np.asarray(cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
        mask = np.asarray(cv2.resize(mask, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT))
        lens_px[:] = (lens_px + (0, 0, 0.5, 0.5)) * zoom - (0, 0, 0.5, 0.5)
    origin_px = origin_mm[:2] / origin_mm[2] * lens_px[:2] + lens_px[2:]
    spare_px = np.subtract(grey.shape[::-1], TILE_PX)
    corner_px = np.clip(
        np.rint(origin_px - TILE_PX / 2), np.minimum(spare_px // 2, 0), np.maximum(spare_px, spare_px // 2)
    )
    lens_px[2:] -= corner_px
    x, y = (np.clip(int(c) + np.arange(TILE_PX), 0, s - 1) for c, s in zip(corner_px, grey.shape[::-1], strict=True))
    return grey[y][:, x], mask[y][:, x]


class Portraits:
    """Numbers from `count` up are the mirror images of the first ones, where the scheme has mirror pairs."""

    def __init__(self, folder: Path, scheme: Scheme) -> None:
        self.scheme, self._mirror = scheme, np.array(scheme.mirror)
        self.labels = np.asarray(np.load(folder / "labels.npy", mmap_mode="r"))
        self.scenery = np.asarray(np.load(folder / "scenery.npy", mmap_mode="r"))
        self.count = len(self.labels)
        self._tiles = np.asarray(np.memmap(folder / "tiles.u8", mode="r")).reshape(-1, TILE_PX, TILE_PX)
        self._regions = np.asarray(np.memmap(folder / "regions.u8", mode="r")).reshape(-1, TILE_PX // 2, TILE_PX // 2)

    def _both_ways(self, plain: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
        return np.concatenate([plain, mirrored]) if self.scheme.mirror else plain

    @property
    def yaw_pitch_deg(self) -> Floats:
        return self._both_ways(self.labels["yaw_pitch_deg"], self.labels["yaw_pitch_deg"] * (-1, 1))

    @property
    def held_out(self) -> Bools:
        return self._both_ways(self.labels["held_out"], self.labels["held_out"])

    def visibility(self, field: str) -> Pixels:
        return self._both_ways(self.labels[field], self.labels[field][:, list(self.scheme.mirror)])

    def __getitem__(self, number: int) -> Portrait:
        is_mirrored, row = divmod(int(number), self.count)
        record = self.labels[row]
        focal_x, focal_y, centre_x, centre_y = record["lens_px"].tolist()
        camera = Camera((focal_x, focal_y), (centre_x, centre_y))
        pose = Pose(record["rotation"].copy(), record["translation_mm"].copy())
        portrait = Portrait(self._tiles[row], self._regions[row], camera, pose, record["rays"], record["visibility"])
        return portrait.mirrored(self._mirror) if is_mirrored else portrait

    def scenery_cut(self, rng: Generator, side_px: int) -> Pixels:
        """A square with no head in it. A library has few backgrounds, so they are bent, mirrored and mixed."""
        square, kind = self._plain_cut(rng, side_px), rng.random()
        if kind < 0.25:
            knots = side_px * (rng.normal(0.5, 0.4, (*rng.integers(2, 7, 2), 2)) * rng.uniform(0.1, 1, 2))
            places = cv2.resize(knots.astype(np.float32), square.shape, interpolation=cv2.INTER_CUBIC)
            square = np.asarray(cv2.remap(square, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))
        elif kind < 0.32:
            square[:, : side_px // 2] = square[:, : -(side_px // 2) - 1 : -1]
        elif kind < 0.55:
            blobs = cv2.resize(rng.random(rng.integers(2, 9, 2)), square.shape, interpolation=cv2.INTER_CUBIC)
            square = np.where(blobs > 0.5, self.scenery_cut(rng, side_px), square)
        return 255 - square if rng.random() < 0.15 else square

    def _plain_cut(self, rng: Generator, side_px: int) -> Pixels:
        scenery = self.scenery[rng.integers(len(self.scenery))]
        size_px = round(len(scenery) * 0.22 ** rng.random())
        top, left = rng.integers(len(scenery) - size_px + 1, size=2).tolist()
        square = scenery[top : top + size_px, left : left + size_px]
        square = halved(square) if size_px > 1.7 * side_px else square
        return np.ascontiguousarray(np.rot90(cv2.resize(square, (side_px, side_px)), rng.integers(4)))

    def occluded(self, rng: Generator, portrait: Portrait) -> Portrait:
        """With an ellipse of some other picture laid over it, or cut off as if by the frame's edge."""
        cover = np.zeros((TILE_PX, TILE_PX), np.uint8)
        if rng.random() < 0.25:
            np.rot90(cover, rng.integers(4))[: rng.integers(45, 85)] = 1
            other = np.full_like(cover, rng.integers(256))
        else:
            centre, axes = rng.integers(45, TILE_PX - 45, 2).tolist(), rng.integers((6, 15), (28, 60)).tolist()
            cv2.ellipse(cover, centre, axes, rng.uniform(0, 180), 0, 360, 1, -1)
            other = self.scenery_cut(rng, TILE_PX)
        x, y = np.clip(portrait.camera.project(portrait.rays), 0, TILE_PX - 1).astype(int).T
        visibility = np.where(cover[y, x], np.uint8(Visibility.COVERED), portrait.visibility)
        return replace(portrait, grey=np.where(cover, other, portrait.grey), visibility=visibility)
