"""Drawing a mesh of any unit and winding from any side, in even light."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Bools, Floats, Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose
from mv3dclm.heads.head import Surface
from mv3dclm.heads.library import read_texture
from mv3dclm.heads.shading import vertex_normals
from mv3dclm.importing.scan import Scan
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

    def project(self, points: Floats) -> tuple[Floats, Bools]:
        """The (n, 2) pixels of (n, 3) points in the mesh's coordinates, and whether each is visible."""
        camera_mm = self.pose.apply((points - self.centre) * self.unit_mm)
        return self.camera.project(camera_mm), visibility(camera_mm, self.camera, self.drawing) == Visibility.VISIBLE

    def lift(self, points_px: Floats) -> Floats:
        """The (n, 3) points of the mesh that (n, 2) pixels show; `nan` where they show none."""
        x, y = np.rint((points_px + 0.5) * SUPERSAMPLING - 0.5).astype(int).T
        side = len(self.drawing.depth_mm)
        depth_mm = self.drawing.depth_mm[y % side, x % side]
        depth_mm[np.isinf(depth_mm) | (x // side != 0) | (y // side != 0)] = np.nan
        camera_mm = np.column_stack([self.camera.unproject(points_px), np.ones(len(x))]) * depth_mm[:, None]
        return (camera_mm - self.pose.translation_mm) @ self.pose.rotation / self.unit_mm + self.centre


class Turntable:
    def __init__(self, vertices: Floats, surfaces: tuple[Surface, ...], colours: Floats | None = None) -> None:
        triangles = np.concatenate([surface.triangles for surface in surfaces])
        drawn = vertices[np.unique(triangles)]
        self.centre, self.width = (drawn.min(axis=0) + drawn.max(axis=0)) / 2, float(np.linalg.norm(np.ptp(drawn, 0)))
        normals = vertex_normals(((vertices - self.centre) * (_FIELD_MM / self.width)).astype(np.float32), triangles)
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
                )
            )

    @classmethod
    def of(cls, scan: Scan) -> Self:
        return cls(scan.vertices, scan.surfaces(), scan.colours)

    def view(self, rotation: Floats, side_px: int, centre: Floats | None = None, width: float | None = None) -> View:
        """A square picture, `width` of the mesh's units across around `centre`, by default of the whole mesh.

        `rotation` is (3, 3), camera from mesh.
        """
        centre, unit_mm = self.centre if centre is None else centre, _FIELD_MM / (width or self.width)
        pose = Pose(rotation, np.array([0, 0, _DISTANCE_MM]))
        camera = Camera.centred(side_px, side_px, side_px * _DISTANCE_MM / _FIELD_MM)
        to_camera = -rotation[2]
        lighting = Lighting(
            key_direction=to_camera,
            key_colour=np.zeros(3),
            key_softness_mm=0,
            fill_direction=to_camera,
            fill_colour=np.full(3, 0.55),
            sky_direction=-rotation[1],
            sky_colour=np.full(3, 0.65),
        )
        meshes = [replace(mesh, vertices_mm=(mesh.vertices_mm - centre) * unit_mm) for mesh in self._meshes]
        drawing = stage().draw(Scene(meshes, lighting, pose, camera, (side_px, side_px)))
        picture = drawing.rgba[..., :3] + (1 - drawing.rgba[..., 3:] / 255) * _BACKDROP
        return View(picture.clip(0, 255).astype(np.uint8), drawing, camera, pose, centre, unit_mm)
