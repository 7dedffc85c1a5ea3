"""Meshes made by program and placed by the head's features: hair, lashes, glasses, hats, masks, hands and a torso."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.pose import rotation_from_vector
from mv3dclm.heads.shading import vertex_normals
from mv3dclm.synth.backgrounds import pattern
from mv3dclm.synth.chance import any_colour
from mv3dclm.synth.noise import strand_texture
from mv3dclm.synth.scene import Colour, Material, Mesh, Region

_SPINE_Z_MM, _TORSO_COLUMNS = 104, 19
_UNDER_CLOTH_MM = 6.0


@cache
def _grid_triangles(sheets: int, rows: int, columns: int) -> Ints:
    at = np.arange(sheets * rows * columns, dtype=np.int32).reshape(sheets, rows, columns)
    a, b, c, d = at[:, :-1, :-1], at[:, :-1, 1:], at[:, 1:, :-1], at[:, 1:, 1:]
    return np.stack([a, c, b, b, c, d], axis=-1).reshape(-1, 3)


def _sheets(points_mm: Floats, material: Material, openness: Floats | float = 0.9) -> Mesh:
    """A mesh of (sheets, rows, columns, 3) grids. The texture's v follows the rows, and its u the columns."""
    sheets, rows, columns, _ = points_mm.shape
    vertices_mm, triangles = points_mm.reshape(-1, 3).astype(np.float32), _grid_triangles(sheets, rows, columns)
    uv = np.empty((sheets, rows, columns, 2), np.float32)
    uv[..., 0], uv[..., 1] = np.linspace(0.01, 0.99, columns), np.linspace(0.01, 0.99, rows)[:, None]
    return Mesh(
        vertices_mm=vertices_mm,
        normals=vertex_normals(vertices_mm, triangles),
        triangles=triangles,
        material=material,
        uv=uv.reshape(-1, 2),
        openness=np.broadcast_to(openness, uv.shape[:3]).ravel(),
    )


def _tubes(paths_mm: Floats, radius_mm: Floats | float, material: Material) -> Mesh:
    """Tubes along (tubes, points, 3) paths."""
    along = np.gradient(paths_mm, axis=1)
    side = np.cross(along, (0.13, 0.21, 0.97))
    side /= np.linalg.norm(side, axis=2, keepdims=True)
    up = np.cross(along / np.linalg.norm(along, axis=2, keepdims=True), side)
    turn = np.linspace(0, 2 * np.pi, 7)[:, None]
    ring = np.cos(turn) * side[:, :, None] + np.sin(turn) * up[:, :, None]
    return _sheets(paths_mm[:, :, None] + np.asarray(radius_mm)[..., None, None] * ring, material)


def moved(mesh: Mesh, rotation: Floats, pivot_mm: Floats) -> Mesh:
    vertices_mm = (mesh.vertices_mm - pivot_mm) @ rotation.T + pivot_mm
    return replace(mesh, vertices_mm=vertices_mm, normals=mesh.normals @ rotation.T)


@dataclass(frozen=True, slots=True, eq=False)
class Cranium:
    """An ellipsoid around the top of the head."""

    centre_mm: Floats
    radii_mm: Floats

    @classmethod
    def of(cls, vertices_mm: Floats, features_mm: Floats) -> Self:
        brow_mm = features_mm[17:27].mean(axis=0)
        above = vertices_mm[vertices_mm[:, 1] < brow_mm[1]]
        half_width_mm = np.ptp(features_mm[:, 0]) / 2
        # A scan may lack its top and its back, so the face sets the least size.
        least_mm = np.array([half_width_mm + 3, 1.12 * half_width_mm, 1.28 * half_width_mm])
        seen_mm = np.ptp(above, axis=0) * (0.5, 1, 0.5) if len(above) else least_mm
        radii_mm = np.clip(seen_mm, least_mm, 1.15 * least_mm)
        return cls(np.array([brow_mm[0], brow_mm[1], features_mm[21, 2] + radii_mm[2]]), radii_mm)

    def at(self, azimuth_rad: Floats, polar_rad: Floats, lift_mm: Floats | float) -> Floats:
        """Points above the surface. Azimuth 0 is the forehead, and polar angle 0 the crown."""
        ring = np.sin(polar_rad) ** 0.75  # A skull is squarer than an ellipsoid.
        unit = np.broadcast_arrays(ring * np.sin(azimuth_rad), -np.cos(polar_rad), -ring * np.cos(azimuth_rad))
        return self.centre_mm + np.stack(unit, axis=-1) * (self.radii_mm + np.asarray(lift_mm)[..., None])


def strand_hair(rng: Generator, cranium: Cranium, colour: Floats, under_hat: bool) -> Mesh:
    """Cards that run from the crown down the skull and then hang."""
    cards, steps = 44, 10
    curly, volume_mm = rng.random() < 0.3, rng.uniform(3, 5 if under_hat else 28)
    length_mm = rng.uniform(0, 50) if rng.random() < 0.4 else rng.uniform(70, 260)
    opening_rad = rng.uniform(0.85, 1.35) if length_mm > 60 else rng.uniform(1.1, 1.7)
    fringe_rad = rng.uniform(1.25, 1.68) if rng.random() < 0.3 else rng.uniform(0.95, 1.25)
    azimuth = np.linspace(-np.pi, np.pi, cards) + rng.normal(0, 0.05, cards)
    on_face = np.abs(azimuth - rng.normal(0, 0.1)) < opening_rad
    reach_rad = np.where(on_face, fringe_rad + rng.normal(0, 0.18) * azimuth, np.pi / 2 + length_mm / 85)
    reach_rad = np.maximum(reach_rad, 0.3)  # A steep fringe must not run back over the crown.
    progress = np.linspace(0.01, 1, steps) ** (1 + length_mm / 400)
    travel = (reach_rad * rng.uniform(0.9, 1.05, cards))[:, None, None] * progress[:, None]
    hang_mm = 85 * np.maximum(travel - np.pi / 2, 0)
    wave = rng.normal(0, 0.09 if curly else 0.025, (cards, steps, 1))
    sweep = rng.normal(0, 0.25) * on_face[:, None, None] * travel + rng.normal(0, 0.04, (cards, 1, 1)) * travel
    layer = rng.random((cards, 1, 1))
    lift_mm = 2 + volume_mm * (0.3 + 0.7 * layer) * np.where(on_face, 0.5, 1)[:, None, None] + 40 * np.abs(wave)
    lift_mm = lift_mm + rng.uniform(-0.13, 0.1) * hang_mm
    around = azimuth[:, None, None] + sweep + wave + np.array([-0.21, 0.21])
    points_mm = cranium.at(around, np.minimum(travel, np.pi / 2), lift_mm)
    points_mm[..., 1] += hang_mm
    material = Material(
        region=Region.HAIR, tint=1.6 * colour, texture=strand_texture(rng, curly), shine=rng.uniform(0, 0.2), gloss=12
    )
    return _sheets(points_mm, material, 0.45 + 0.55 * layer)


def lashes(features_mm: Floats, length_mm: float, material: Material) -> Mesh:
    lids_mm = features_mm[[[36, 37, 38, 39], [45, 44, 43, 42]]]
    opening_mm = np.linalg.norm(features_mm[[37, 44]] - features_mm[[41, 46]], axis=1)
    direction = np.zeros((2, 4, 3))
    direction[..., 0], direction[..., 2] = np.outer((-1, 1), (0.6, 0.25, 0, 0)), -0.9
    direction[..., 1] = np.clip(0.6 - 0.11 * opening_mm, -0.4, 0.6)[:, None]  # They point down when the eye is shut.
    tips_mm = lids_mm + length_mm * direction * np.array([0.8, 1, 0.8, 0.2])[:, None]
    return _sheets(np.stack([lids_mm, tips_mm], axis=1), material)


def glasses(rng: Generator, features_mm: Floats) -> list[Mesh]:
    """The frame, then the lenses."""
    eye_mm = features_mm[42:48].mean(axis=0)
    half_mm = np.array([rng.uniform(23, 29), rng.uniform(13, 24)])
    turn = np.linspace(0, 2 * np.pi, 17)
    circle = np.column_stack([-np.cos(turn), -np.sin(turn)])
    outline = np.sign(circle) * np.abs(circle) ** rng.uniform(0.45, 1) * half_mm
    centre_mm = np.array([half_mm[0] + rng.uniform(6, 9), eye_mm[1] + rng.uniform(0, 7), 0])
    rim = centre_mm + np.column_stack([outline, 0.16 * outline[:, 0]])
    rim[:, 2] += min(features_mm[27, 2] - 1, eye_mm[2] - 13) - rng.uniform(0, 4)
    ear_mm = features_mm[16] + (5, -6, 25)
    arm = np.linspace(rim[7], (ear_mm[0], ear_mm[1], ear_mm[2]), 17)
    arm[1:, 0] = np.maximum(arm[1:, 0], np.linspace(rim[7, 0] + 5, ear_mm[0] + 3, 16))
    bridge = np.linspace(rim[1], (0, rim[1, 1] - 2, rim[1, 2] - 1), 17)
    paths_mm = np.stack([rim, arm, bridge])
    colour = any_colour(rng) * (0.2 if rng.random() < 0.6 else 1)
    frame = Material(region=Region.PROP, tint=colour, shine=0.5, gloss=30)
    opacity = rng.uniform(0.6, 0.97) if rng.random() < 0.28 else rng.uniform(0.03, 0.22)
    tint = np.full(3, 0.05 if opacity > 0.5 else rng.random())
    lens = np.stack([np.tile(rim.mean(axis=0) - (0, 0, 3), (17, 1)), rim])
    return [
        _tubes(np.concatenate([paths_mm, paths_mm * (-1, 1, 1)]), 0.6 + 3.2 * rng.random() ** 1.6, frame),
        _sheets(
            np.stack([lens, lens * (-1, 1, 1)]),
            Material(region=Region.PROP, tint=tint, opacity=opacity, shine=rng.uniform(0, 0.5), gloss=150),
        ),
    ]


def hat(rng: Generator, cranium: Cranium) -> Mesh:
    azimuth = np.linspace(-np.pi, np.pi, 21)
    edge_rad = rng.uniform(1.25, 1.5) + 0.12 * (1 - np.cos(azimuth))
    crown = cranium.at(azimuth, np.linspace(0.01, 1, 7)[:, None] * edge_rad, rng.uniform(9, 20))
    peak = np.maximum(np.cos(azimuth), 0) ** 2 if rng.random() < 0.6 else np.ones(21)
    outward = np.column_stack([np.sin(azimuth), np.full(21, rng.uniform(-0.25, 0.25)), -np.cos(azimuth)])
    brim = crown[-1] + (2 + rng.uniform(0, 70) * peak * (rng.random() < 0.7))[:, None] * outward
    return _sheets(np.vstack([crown, brim[None]])[None], _cloth(rng))


def mask(rng: Generator, features_mm: Floats) -> Mesh:
    """A cloth over the nose, the mouth and the chin."""
    tip_mm, chin_mm = features_mm[30], features_mm[8]
    top_mm = features_mm[rng.choice([28, 29])] - (0, 0, 4)
    middle_mm = np.array(
        [
            top_mm,
            tip_mm - (0, 0, 6),
            (0, features_mm[57, 1], tip_mm[2] - 1),
            chin_mm + (0, 10, -14),
            chin_mm + (0, 24, 25),
        ]
    )
    edges_mm = features_mm[[15, 14, 13, 12, 12]] + (6, 3, 0)
    across = np.linspace(-1, 1, 13)[:, None]
    blend = np.abs(across) ** (1, 2, 2.6)
    points_mm = middle_mm[:, None] + blend * (edges_mm - middle_mm)[:, None]
    points_mm[..., 0] *= np.where(across[:, 0] < 0, -1, 1)
    return _sheets(points_mm[None], _cloth(rng))


def torso(rng: Generator, features_mm: Floats) -> Mesh:
    """Shoulders and chest, facing forwards."""
    rings_mm = np.array([(62, 62, 0), (72, 68, 16), (125, 84, 42), (185, 102, 68), (215, 118, 120), (225, 125, 420)])
    rings_mm = rings_mm * rng.uniform(0.92, 1.12)
    azimuth = np.linspace(-np.pi, np.pi, _TORSO_COLUMNS)
    neckline_mm = np.outer((1, 1, 0.8, 0.5, 0.2, 0), rng.uniform(15, 45) * np.maximum(np.cos(azimuth), 0) ** 2)
    x, z = np.outer(rings_mm[:, 0], np.sin(azimuth)), _SPINE_Z_MM - np.outer(rings_mm[:, 1], np.cos(azimuth))
    y = features_mm[8, 1] + rng.uniform(0, 45) + rings_mm[:, 2:] + neckline_mm
    return _sheets((np.stack([x, y, z], axis=-1) + rng.normal(0, 1.5, (6, 1, 3)))[None], _cloth(rng), 0.75)


def tucked(vertices_mm: Floats, neck_weights: Floats, torso: Mesh) -> Floats:
    """A head's (v, 3) vertices, with its own shoulders drawn in towards the spine until the torso covers them."""

    def polar(points_mm: Floats) -> tuple[Floats, Floats]:
        across_mm, ahead_mm = points_mm[..., 0], _SPINE_Z_MM - points_mm[..., 2]
        return np.arctan2(across_mm, ahead_mm), np.hypot(across_mm, ahead_mm)

    body, rings_mm = np.flatnonzero(neck_weights), torso.vertices_mm.reshape(-1, _TORSO_COLUMNS, 3)
    body_mm = vertices_mm[body]
    azimuth, radius_mm = polar(body_mm)
    ring_y_mm, ring_radius_mm = np.swapaxes(
        [
            [np.interp(azimuth, angles, values, period=2 * np.pi) for values in (ring[:, 1], radii)]
            for ring, angles, radii in zip(rings_mm, *polar(rings_mm), strict=True)
        ],
        0,
        1,
    )
    passed = np.clip((body_mm[:, 1] - ring_y_mm[:-1]) / np.maximum(np.diff(ring_y_mm, axis=0), 1), 0, 1)
    room_mm = ring_radius_mm[0] + (passed * np.diff(ring_radius_mm, axis=0)).sum(axis=0) - _UNDER_CLOTH_MM
    inward = np.minimum(4 * neck_weights[body, 0], 1) * (1 - room_mm / np.maximum(radius_mm, room_mm))
    result_mm = vertices_mm.copy()
    result_mm[body] -= inward[:, None] * (body_mm - (0, 0, _SPINE_Z_MM)) * (1, 0, 1)
    return result_mm


def occluder(rng: Generator, features_mm: Floats, skin_colour: Colour) -> Mesh:
    """A hand, or a thing such as a microphone, just in front of some part of the face."""
    target_mm = features_mm[rng.choice([*range(2, 15), 48, 51, 54, 57, 36, 45])] + rng.normal((0, 8, -28), 7)
    target_mm[0] *= 1.15
    along = np.array([0, 0.04, 0.15, 0.4, 0.55, 0.7, 1.0])
    if rng.random() < 0.7:
        spread = np.arange(-1.5, 2)[:, None]
        x = spread * (19 + rng.uniform(0, 9) * (1 - np.minimum(2 * along, 1))) * (1.1 - 0.6 * along**2)
        y = 200 * along + (6 * spread**2 + rng.uniform(0, 30, (4, 1))) * (1 - along)
        paths_mm = np.stack(np.broadcast_arrays(x, y, rng.uniform(0, 25) * (1 - 2 * along) ** 2 - 10), axis=-1)
        radius_mm = np.array([2, 7.5, 9, 10, 15, 17, 18])
        material = Material(region=Region.PROP, tint=np.multiply(skin_colour, rng.uniform(0.9, 1.15)), shine=0.08)
    else:
        paths_mm = np.outer(along, (0, rng.uniform(120, 260), -30))[None]
        radius_mm = rng.uniform(4, 24) * np.array([0.1, 0.8, 1, *[rng.uniform(0.5, 1)] * 4])
        material = _cloth(rng)
    turn = rotation_from_vector(*rng.normal(0, (0.2, 0.3, 0.7)))
    return _tubes(paths_mm @ turn.T + target_mm, radius_mm, material)


def _cloth(rng: Generator) -> Material:
    if rng.random() < 0.5:
        return Material(region=Region.PROP, tint=any_colour(rng))
    return Material(region=Region.PROP, texture=pattern(rng, (128, 128)))
