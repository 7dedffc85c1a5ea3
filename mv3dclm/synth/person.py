"""A random person on a library head: shape, skin, hair and what they wear."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Floats
from mv3dclm.heads.head import Part, Surface
from mv3dclm.heads.library import read_texture
from mv3dclm.heads.shading import vertex_normals
from mv3dclm.synth import props
from mv3dclm.synth.chance import pick
from mv3dclm.synth.job import RenderJob
from mv3dclm.synth.noise import strand_texture
from mv3dclm.synth.paint import paint_face
from mv3dclm.synth.rig import NECK_PIVOT_MM, Rig
from mv3dclm.synth.scene import Material, Mesh, Region

_HAIR_COLOURS = (
    (0.07, 0.06, 0.06),
    (0.1, 0.08, 0.07),
    (0.2, 0.13, 0.09),
    (0.34, 0.22, 0.13),
    (0.7, 0.55, 0.33),
    (0.48, 0.22, 0.1),
    (0.62, 0.62, 0.6),
)
_PLAIN_SKIN = np.array([0.8, 0.62, 0.52])


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Person:
    rig: Rig
    neutral_mm: Floats
    materials: list[Material]
    """One for each of the head's surfaces."""
    skin_colour: Floats
    worn: list[Mesh]
    iris_darkening: float = 0.0
    torso: Mesh | None = None
    lashes: tuple[float, Material] | None = None
    """Their length in millimetres, and their look."""

    def meshes(self, vertices_mm: Floats, head_from_body: Floats) -> list[Mesh]:
        """The person with the head's vertices at `vertices_mm`."""
        head, normals = self.rig.head, vertex_normals(vertices_mm, self.rig.triangles)
        features_mm = None if head.features is None else head.features.on(vertices_mm)
        meshes = []
        for surface, split, material in zip(head.surfaces, self.rig.surfaces, self.materials, strict=True):
            points_mm, openness = vertices_mm.take(split.source, axis=0), head.openness.take(split.source)
            colours = 1.0 if head.colours is None or surface.textures else head.colours[split.source]
            if surface.part == Part.EYE and features_mm is not None:
                openness = _under_the_lids(points_mm, features_mm)
                colours = colours * (1 - self.iris_darkening * self.rig.iris[split.source, None])
            elif surface.part == Part.TEETH:  # Enamel is translucent, so the gaps between teeth are not black.
                openness = np.sqrt(np.maximum(openness, 0))
            meshes.append(
                Mesh(
                    vertices_mm=points_mm,
                    normals=normals.take(split.source, axis=0),
                    triangles=split.triangles,
                    material=material,
                    uv=split.uv,
                    paint_uv=0.0 if material.paint is None else self.rig.paint_uv.take(split.source, axis=0),
                    colours=colours,
                    openness=openness,
                )
            )
        if self.lashes and features_mm is not None:
            meshes.append(props.lashes(features_mm, *self.lashes))
        if self.torso:
            meshes.append(props.moved(self.torso, head_from_body, NECK_PIVOT_MM))
        return meshes + self.worn


def random_person(rng: Generator, rig: Rig, job: RenderJob) -> Person:
    head = rig.head
    offsets_mm = rig.random_identity(rng, job.face.identity, job.face.warp)
    neutral_mm = head.vertices_mm + offsets_mm
    hair_colour = np.multiply(pick(rng, _HAIR_COLOURS), rng.uniform(0.7, 1.25))
    materials = [_material(rng, surface, head.colours is not None) for surface in head.surfaces]
    first_of_part: dict[Part, Material] = {}  # A scan of several textures gets one tint, or its seams would show.
    materials = [
        replace(first_of_part.setdefault(surface.part, material), texture=material.texture)
        for surface, material in zip(head.surfaces, materials, strict=True)
    ]
    skin_colour = _skin_colour(rig, materials)
    if head.features is None or rig.features_mm is None:
        return Person(rig=rig, neutral_mm=neutral_mm, materials=materials, skin_colour=skin_colour, worn=[])

    paint = paint_face(rng, rig.features_mm, skin_colour, hair_colour, job)
    features_mm = head.features.on(neutral_mm)
    cranium = props.Cranium.of(neutral_mm, features_mm)
    worn = []
    has_hat = rng.random() < job.props.hat
    if has_hat:
        worn.append(props.hat(rng, cranium))
    if rng.random() < job.props.hair:
        own = head.hair and not has_hat and rng.random() < 0.5
        worn.append(
            _library_hair(rng, rig, offsets_mm) if own else props.strand_hair(rng, cranium, hair_colour, has_hat)
        )
    if rng.random() < job.props.mask:
        worn.append(props.mask(rng, features_mm))
    if rng.random() < job.props.glasses:
        worn += props.glasses(rng, features_mm)
    lash_look = Material(region=Region.HAIR, tint=(0.1, 0.08, 0.08), texture=strand_texture(rng, curly=False))
    iris_darkening = rng.uniform(0.1, 0.85)
    torso = props.torso(rng, features_mm) if rng.random() < job.props.torso else None
    return Person(
        rig=rig,
        neutral_mm=props.tucked(neutral_mm, rig.neck_weights, torso) if torso else neutral_mm,
        materials=[
            replace(material, paint=paint) if surface.part == Part.SKIN else material
            for surface, material in zip(head.surfaces, materials, strict=True)
        ],
        skin_colour=skin_colour,
        worn=worn,
        iris_darkening=iris_darkening,
        torso=torso,
        lashes=(rng.uniform(2, 8), lash_look) if head.eyeballs else None,
    )


def _material(rng: Generator, surface: Surface, has_colours: bool) -> Material:
    texture = pick(rng, surface.textures) if surface.textures else None
    plain = texture is None and not has_colours
    match surface.part:
        case Part.SKIN:
            tint = rng.uniform(0.72, 1.12) * rng.normal(1, 0.03, 3) * (_PLAIN_SKIN if plain else 1)
            shine, gloss = 0.03 + 0.3 * rng.random() ** 2, rng.uniform(8, 45)
        case Part.EYE:
            tint, shine, gloss = np.full(3, rng.uniform(0.6, 1.05)), rng.uniform(0.2, 1.2), rng.uniform(120, 400)
        case Part.TEETH:
            tint, shine, gloss = rng.uniform(0.8, 1.25) * np.array((0.92, 0.89, 0.8) if plain else (1, 1, 1)), 0.15, 40
        case Part.MOUTH:
            tint, shine, gloss = rng.uniform(0.6, 1.1) * np.array((0.62, 0.27, 0.28) if plain else (1, 1, 1)), 0.1, 40
    inner = surface.part != Part.SKIN
    return Material(region=Region.HEAD, tint=tint, texture=texture, shine=shine, gloss=gloss, inner=inner)


def _skin_colour(rig: Rig, materials: list[Material]) -> Floats:
    """The skin's own colour, around the nose."""
    number = next((n for n, surface in enumerate(rig.head.surfaces) if surface.part == Part.SKIN), 0)
    material, split = materials[number], rig.surfaces[number]
    if isinstance(material.texture, Path):
        return np.multiply(material.tint, _colour_near_origin(rig, number, material.texture))
    return np.multiply(material.tint, 1 if rig.head.colours is None else rig.head.colours[split.source].mean(0, float))


@lru_cache(maxsize=256)
def _colour_near_origin(rig: Rig, surface: int, texture: Path) -> Floats:
    split, pixels = rig.surfaces[surface], read_texture(texture)
    u, v = split.uv[np.argsort(np.linalg.norm(rig.head.vertices_mm[split.source] + (0, 0, 20), axis=1))[:500]].T % 1
    return np.median(pixels[((1 - v) * (len(pixels) - 1)).astype(int), (u * pixels.shape[1]).astype(int), :3], 0) / 255


def _library_hair(rng: Generator, rig: Rig, offsets_mm: Floats) -> Mesh:
    number = rng.integers(len(rig.hair))
    hair, split = rig.head.hair[number], rig.hair[number]
    vertices_mm = (hair.vertices_mm + hair.binding.on(offsets_mm)).astype(np.float32)
    normals = vertex_normals(vertices_mm, hair.triangles)
    tint = rng.uniform(0.3, 1.6) * rng.normal(1, 0.08, 3)
    mirror = np.array([rng.choice([-1, 1]), 1, 1], np.float32)
    return Mesh(
        vertices_mm=vertices_mm[split.source] * mirror,
        normals=normals[split.source] * mirror,
        triangles=split.triangles,
        material=Material(region=Region.HAIR, tint=tint, texture=hair.texture, shine=rng.uniform(0, 0.15), gloss=12),
        uv=split.uv,
    )


def _under_the_lids(eyeball_mm: Floats, features_mm: Floats) -> Floats:
    """The openness of an eyeball, which stays with the lids while the eyeball turns."""
    lid_mm = features_mm[[36, 37, 38, 39, 42, 43, 44, 45]]
    below_lid_mm = eyeball_mm[:, 1] - np.interp(eyeball_mm[:, 0], lid_mm[:, 0], lid_mm[:, 1])
    return np.clip(0.16 + 0.11 * below_lid_mm, 0.1, 0.7)
