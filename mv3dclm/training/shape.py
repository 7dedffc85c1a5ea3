"""The shape model from labels: Procrustes, then one PCA for identity and one for expression."""

from dataclasses import dataclass

import numpy as np

from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.outline import CANDIDATES
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.geometry.shape import ShapeModel
from mv3dclm.synth.labels import Labels

_TRACK_WEIGHT = 0.25  # The many candidates of an outline point together count for half a point.
_LEAST_MODE_MM = 0.1
_STEADIEST_MM = 1.0


def vertices_mm(labels: Labels) -> tuple[Floats, Floats]:
    """The (samples, vertices, 3) neutral and expressive shapes of many samples."""

    def joined(points_mm: Floats, tracks_mm: Floats) -> Floats:
        return np.concatenate([points_mm, tracks_mm.reshape(len(points_mm), -1, 3)], axis=1, dtype=float)

    neutral_mm = joined(labels.neutral_head_mm, labels.neutral_tracks_head_mm)
    return neutral_mm, joined(labels.points_head_mm, labels.tracks_head_mm)


@dataclass(frozen=True, slots=True, eq=False)
class Similarities:
    """For each sample, aligned = scale · rotation · point + shift."""

    scales: Floats
    rotations: Floats
    shifts_mm: Floats

    def apply(self, shapes_mm: Floats) -> Floats:
        return self.scales[:, None, None] * shapes_mm @ self.rotations.mT + self.shifts_mm[:, None]


@dataclass(frozen=True, slots=True, eq=False)
class Reference:
    """The mean neutral face. Points that vary little between people weigh most in aligning to it."""

    points_mm: Floats
    weights: Floats

    def align(self, neutral_mm: Floats) -> Similarities:
        points_mm, weights = neutral_mm[:, : len(self.weights)], self.weights / self.weights.sum()
        centres_mm, own_centre_mm = weights @ points_mm, weights @ self.points_mm
        centred_mm, own_mm = points_mm - centres_mm[:, None], self.points_mm - own_centre_mm
        left, singular, right = np.linalg.svd((own_mm.T * weights) @ centred_mm)
        left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
        rotations, scales = left @ right, weights @ (own_mm**2).sum(axis=1) / singular.sum(axis=1)
        return Similarities(scales, rotations, own_centre_mm - scales[:, None] * np.matvec(rotations, centres_mm))


def _with_mirror_images(shapes_mm: Floats, scheme: Scheme) -> Floats:
    if not scheme.mirror:
        return shapes_mm
    tracks = [scheme.outline.index(scheme.mirror[point]) for point in scheme.outline]
    order = [*scheme.mirror, *(scheme.count + CANDIDATES * track + c for track in tracks for c in range(CANDIDATES))]
    return np.concatenate([shapes_mm, shapes_mm[:, order] * (-1, 1, 1)])


def _modes_mm(shapes_mm: Floats, point_count: int, most: int) -> Floats:
    centred_mm = (shapes_mm - shapes_mm.mean(axis=0)).reshape(len(shapes_mm), -1)
    covariance = centred_mm.T @ centred_mm / len(centred_mm)
    weights = np.where(np.arange(len(covariance)) < 3 * point_count, 1, _TRACK_WEIGHT)
    variances, directions = np.linalg.eigh(covariance * np.outer(weights, weights))
    kept = np.flatnonzero(variances > _LEAST_MODE_MM**2)[::-1][:most]
    modes_mm = directions[:, kept] * np.sqrt(variances[kept]) / weights[:, None]
    modes_mm *= np.sign(modes_mm[np.abs(modes_mm).argmax(axis=0), range(len(kept))])
    return np.asarray(modes_mm.reshape(*shapes_mm.shape[1:], len(kept)))


def learn_shape(
    neutral_mm: Floats, expressive_mm: Floats, scheme: Scheme, identity_modes: int, expression_modes: int
) -> tuple[ShapeModel, Reference]:
    """Only the neutral shapes are aligned, so that opening the mouth does not turn the head."""
    neutral_mm, expressive_mm = (_with_mirror_images(each, scheme) for each in (neutral_mm, expressive_mm))
    mean_mm = neutral_mm[:, : scheme.count].mean(axis=0)
    reference = Reference(mean_mm - mean_mm.mean(axis=0), np.ones(scheme.count))
    for _ in range(3):
        aligned_mm = reference.align(neutral_mm).apply(neutral_mm)[:, : scheme.count]
        reference = Reference(reference.points_mm, 1 / (aligned_mm.var(axis=0).sum(axis=1) + _STEADIEST_MM**2))
    similarities = reference.align(neutral_mm)
    neutral_mm, expressive_mm = similarities.apply(neutral_mm), similarities.apply(expressive_mm)
    identity_mm = _modes_mm(neutral_mm, scheme.count, identity_modes)
    expression_mm = _modes_mm(expressive_mm - neutral_mm, scheme.count, expression_modes)
    model = ShapeModel(
        mean_mm=expressive_mm.mean(axis=0).astype(np.float32),
        modes_mm=np.ascontiguousarray(np.concatenate([identity_mm, expression_mm], axis=2), np.float32),
        identity_count=identity_mm.shape[2],
    )
    return model, reference
