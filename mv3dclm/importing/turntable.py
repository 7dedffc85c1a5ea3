"""Drawing a mesh of any unit and winding from any side."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Bools, Floats, Ints, Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose
from mv3dclm.heads.head import Surface
from mv3dclm.heads.library import read_texture
from mv3dclm.importing.scan import Scan, area_normals, extent
from mv3dclm.synth.labels import Visibility, visibility
from mv3dclm.synth.rig import Split
from mv3dclm.synth.scene import SUPERSAMPLING, Drawing, Lighting, Material, Mesh, Region, Scene
from mv3dclm.synth.stage import stage

# Whatever is in view is scaled to this field, which suits the stage's clip planes.
_FIELD_MM, _DISTANCE_MM = 300.0, 1500.0
_TEXTURE_SIDE_PX = 2048
_BACKDROP = 110
_PLAIN = (0.8, 0.7, 0.62)


@dataclass(frozen=True, slots=True, eq=False)
class View:
    picture: Pixels
    """RGB."""
    drawing: Drawing
    camera: Camera
    pose: Pose
    centre: Floats
    unit_mm: float

    def to_camera(self, points: Floats) -> Floats:
        return self.pose.apply((points - self.centre) * self.unit_mm)

    def from_camera(self, camera_mm: Floats) -> Floats:
        return (camera_mm - self.pose.translation_mm) @ self.pose.rotation / self.unit_mm + self.centre

    def project(self, points: Floats) -> tuple[Floats, Bools]:
        """The (n, 2) pixels of (n, 3) points in the mesh's coordinates, and whether each is visible."""
        camera_mm = self.to_camera(points)
        return self.camera.project(camera_mm), visibility(camera_mm, self.camera, self.drawing) == Visibility.VISIBLE

    def lift(self, points_px: Floats) -> Floats:
        """The (n, 3) points of the mesh that (n, 2) pixels show; `nan` where they show none."""
        x, y = np.rint((points_px + 0.5) * SUPERSAMPLING - 0.5).astype(int).T
        side = len(self.drawing.depth_mm)
        depth_mm = self.drawing.depth_mm[y % side, x % side]
        depth_mm[np.isinf(depth_mm) | (x // side != 0) | (y // side != 0)] = np.nan
        return self.from_camera(
            np.column_stack([self.camera.unproject(points_px), np.ones(len(x))]) * depth_mm[:, None]
        )


class Turntable:
    def __init__(
        self,
        vertices: Floats,
        surfaces: tuple[Surface, ...],
        colours: Floats | None = None,
        openness: Floats | None = None,
    ) -> None:
        triangles = np.concatenate([surface.triangles for surface in surfaces])
        self.centre, self.width = extent(vertices[np.unique(triangles)])
        normals = _two_sided_normals((vertices - self.centre) * (_FIELD_MM / self.width), triangles)
        self._meshes = []
        for surface in surfaces:
            split, texture = Split.of(surface), read_texture(surface.textures[0]) if surface.textures else None
            if texture is not None and (scale := _TEXTURE_SIDE_PX / max(texture.shape)) < 1:
                texture = np.asarray(cv2.resize(texture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
            plain = texture is None and colours is None
            self._meshes.append(
                Mesh(
                    vertices_mm=vertices[split.source],
                    normals=normals[split.source],
                    triangles=split.triangles,
                    # Unlike a head, a prop is drawn and lit on both sides.
                    material=Material(region=Region.PROP, texture=texture, tint=_PLAIN if plain else (1, 1, 1)),
                    uv=split.uv,
                    colours=1.0 if texture is not None or colours is None else colours[split.source],
                    openness=1.0 if openness is None else openness[split.source],
                )
            )

    @classmethod
    def of(cls, scan: Scan) -> Self:
        return cls(scan.vertices, scan.surfaces(), scan.colours)

    def view(
        self,
        rotation: Floats,
        side_px: int,
        centre: Floats | None = None,
        width: float | None = None,
        lamp: tuple[float, float, float] | None = None,
    ) -> View:
        """A square picture, `width` of the mesh's units across around `centre`, by default of the whole mesh.

        `rotation` is (3, 3), camera from mesh. `lamp` is the direction, in the camera's frame, to a light that casts
        shadows. Without one, the light is even.
        """
        centre, unit_mm = self.centre if centre is None else centre, _FIELD_MM / (width or self.width)
        pose = Pose(rotation, np.array([0, 0, _DISTANCE_MM]))
        camera = Camera.centred(side_px, side_px, side_px * _DISTANCE_MM / _FIELD_MM)
        to_camera, even = -rotation[2], 1.0 if lamp is None else 0.5
        lighting = Lighting(
            key_direction=to_camera if lamp is None else lamp @ rotation / np.linalg.norm(lamp),
            key_colour=np.full(3, 1.2 * (1 - even)),
            key_softness_mm=4,
            fill_direction=to_camera,
            fill_colour=np.full(3, 0.55 * even),
            sky_direction=-rotation[1],
            sky_colour=np.full(3, 0.65 * even),
        )
        meshes = [replace(mesh, vertices_mm=(mesh.vertices_mm - centre) * unit_mm) for mesh in self._meshes]
        drawing = stage().draw(Scene(meshes, lighting, pose, camera, (side_px, side_px)))
        picture = drawing.rgba[..., :3] + (1 - drawing.rgba[..., 3:] / 255) * _BACKDROP
        return View(picture.clip(0, 255).astype(np.uint8), drawing, camera, pose, centre, unit_mm)


def _two_sided_normals(vertices_mm: Floats, triangles: Ints) -> Floats:
    """(v, 3) unit normals, to either side. Triangles that are wound against each other do not cancel."""
    of_triangles, sides = area_normals(vertices_mm, triangles), np.zeros_like(vertices_mm)
    sides[triangles] = of_triangles[:, None]
    normals = np.zeros_like(sides)
    for corners in triangles.T:
        np.add.at(normals, corners, of_triangles * np.sign(np.vecdot(of_triangles, sides[corners]))[:, None])
    return (normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20)).astype(np.float32)
