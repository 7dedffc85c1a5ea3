"""The 3D shape model that all methods share."""

from dataclasses import dataclass

import numpy as np

from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.pose import Pose


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class ShapeModel:
    """Its vertices are the scheme's n points and then, for each point of the outline, its `CANDIDATES`."""

    mean_mm: Floats
    """(vertices, 3), float32, in the head's frame."""
    modes_mm: Floats
    """(vertices, 3, modes), float32: how far one standard deviation of each mode moves each vertex."""
    identity_count: int
    """The first modes tell people apart, and the rest are expressions."""

    @property
    def mode_count(self) -> int:
        return self.modes_mm.shape[2]

    def vertices_mm(self, shape: Floats) -> Floats:
        return self.mean_mm + (self.modes_mm.reshape(self.mean_mm.size, -1) @ shape.astype(np.float32)).reshape(-1, 3)


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """One head: where it is, and the weights of the modes in standard deviations."""

    pose: Pose
    shape: Floats
