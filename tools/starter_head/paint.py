"""Masks, noise and blending for textures that are painted by their position on the head."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import distance_transform_edt, map_coordinates

from mv3dclm.geometry.arrays import Floats, Pixels


def ramp(values: Floats, zero: float, one: float) -> Floats:
    """A smooth step from 0 at `zero` to 1 at `one`, which may lie on either side."""
    share = np.clip((values - zero) / (one - zero), 0, 1)
    return share * share * (3 - 2 * share)


def blob(points_mm: Floats, centre_mm: Floats, radii_mm: ArrayLike) -> Floats:
    scaled = (points_mm - np.asarray(centre_mm, np.float32)) / np.asarray(radii_mm, np.float32)
    return np.exp(-np.einsum("...k,...k->...", scaled, scaled))


def noise(points_mm: Floats, grain_mm: ArrayLike, random: np.random.Generator) -> Floats:
    """Solid noise with a spread of about 1, which has no seams where the texture has."""
    lattice = random.normal(0, 1.8, (64, 64, 64)).astype(np.float32)
    cells = np.moveaxis(points_mm / np.asarray(grain_mm, np.float32), -1, 0)
    return map_coordinates(lattice, cells, order=1, mode="grid-wrap")


def blend(picture: Floats, colour: ArrayLike, share: Floats) -> Floats:
    return picture + share[..., None] * (np.asarray(colour, np.float32) - picture)


def as_pixels(picture: Floats) -> Pixels:
    return picture.round().clip(0, 255).astype(np.uint8)


def rasterise(corner_uv: Floats, corner_values: Floats, size_px: int) -> Floats:
    """Spread (t, 3, k) values over a (size, size, k) texture. Texels between islands copy the nearest one."""
    picture = np.full((size_px, size_px, corner_values.shape[2]), np.nan, np.float32)
    for corners_px, values in zip((corner_uv * [1, -1] + [0, 1]) * size_px - 0.5, corner_values, strict=True):
        basis = np.column_stack([corners_px, np.ones(3)])
        if abs(np.linalg.det(basis)) < 1e-9:
            continue
        (left, top), (right, bottom) = np.ceil([corners_px.min(axis=0), corners_px.max(axis=0)]).astype(int)
        y, x = np.mgrid[top:bottom, left:right]
        shares = np.stack([x, y, np.ones_like(x)], axis=-1) @ np.linalg.inv(basis)
        inside = (shares >= -1e-6).all(axis=-1)
        picture[y[inside], x[inside]] = shares[inside] @ values
    return picture[*distance_transform_edt(np.isnan(picture[..., 0]), return_distances=False, return_indices=True)]
