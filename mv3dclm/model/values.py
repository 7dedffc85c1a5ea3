"""The trained values. n counts the scheme's points."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.face import Jaw
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.geometry.shape import ShapeModel
from mv3dclm.geometry.views import STORED_VIEWS, VIEWS_DEG, ViewAngles

SCALES_MM_PER_PX = (4.0, 2.5, 1.55)
"""The resolutions at which experts look at a face, from coarse to fine."""
SUPPORT_PX = 11
WINDOW_PX = 11
TABLE_STEP_DEG = 3
PYRAMID_MM_PER_PX = (5.0, 2.5, 1.25)
"""The levels of the Gaussian pyramid that the PCA templates look at, from coarse to fine."""
PATCH_PX = 20

type Objective = Literal["softmax", "likelihood", "svr"]
type BankName = Literal["default", "lnf", "lnf-no-edges", "svr"]


def trained_views(scheme: Scheme) -> tuple[int, ...]:
    return STORED_VIEWS if scheme.mirror else tuple(range(len(VIEWS_DEG)))


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class ExpertSet:
    """The n patch experts of one view and scale, each with k neurons."""

    weights: Ints
    """(n, SUPPORT_PX², k) int8."""
    weight_steps: Floats
    """(n, k): what one step of `weights` is worth."""
    biases: Floats
    """(n, k)."""
    gains: Floats
    """(n, k): the paper's α, over their sum if trained by likelihood."""
    offsets: Floats
    """(n,), added to the neurons' sum."""
    edges: Floats
    """(3,): the paper's β₁, β₂ and γ, each over Σα."""
    reliabilities: Floats
    """(n,): the correlation of response and truth on held-out people; 0 for a point that the view does not see."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class ExpertBank:
    objective: Objective
    views: dict[int, tuple[ExpertSet, ...]]
    """For each of `trained_views`, a set for each scale."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class AppearanceModel:
    """The PCA of one view and scale, over the strip of the m patches that the view sees."""

    points: Ints
    """(m,) which of the scheme's points."""
    mask: Floats
    """(m, PATCH_PX, PATCH_PX): each pixel's weight, from the mean of the renders' stencil and depth tests."""
    mean: Floats
    """(m, PATCH_PX, PATCH_PX)."""
    modes: Ints
    """(k, m, PATCH_PX, PATCH_PX) int8, orthonormal under the mask."""
    mode_steps: Floats
    """(k,): what one step of `modes` is worth."""
    precisions: Floats
    """(m,): the factor that makes a patch's squared error a log-likelihood of its place."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class VisibilityTable:
    """The share of renders in which the head itself did not hide each point."""

    outline: Floats
    """(yaws, pitches, n), at every `TABLE_STEP_DEG` from -90° to 90°, with the jaw on the outline."""
    fixed: Floats
    by_view: Floats
    """(15, n), with the jaw on the outline."""

    def at(self, angles: ViewAngles, jaw: Jaw = "outline") -> Floats:
        yaw, pitch = (round((min(max(angle, -90), 90) + 90) / TABLE_STEP_DEG) for angle in angles[:2])
        return np.asarray((self.outline if jaw == "outline" else self.fixed)[yaw, pitch], float)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Layer:
    weights: Ints
    """int8. (side, side, inputs, outputs) for a convolution with a side of 1 or 3, or (inputs, outputs) if dense."""
    weight_steps: Floats
    """(outputs,): what one step of `weights` is worth."""
    biases: Floats
    stride: int = 1
    is_residual: bool = False

    @classmethod
    def of(cls, weights: Floats, biases: Floats, stride: int = 1, *, is_residual: bool = False) -> Self:
        """Rounded to bytes, so that a whole network stays in the processor's cache."""
        steps = (np.abs(weights).reshape(-1, len(biases)).max(axis=0) / 127 + 1e-12).astype(np.float32)
        whole, biases = np.rint(weights / steps).astype(np.int8), biases.astype(np.float32)
        return cls(weights=whole, weight_steps=steps, biases=biases, stride=stride, is_residual=is_residual)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Networks:
    """A ReLU follows each layer but the last."""

    detector: tuple[Layer, ...]
    start: tuple[Layer, ...]


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Calibration:
    """Logistic regressions that give the chance that a fit is right."""

    experts_alone: tuple[float, float]
    """The intercept, and the slope of the experts' evidence."""
    with_network: tuple[float, float, float]
    """The same, and the slope of the start network's logit."""

    def confidence(self, evidence: float, face_logit: float | None) -> float:
        if face_logit is None:
            logit = self.experts_alone[0] + self.experts_alone[1] * evidence
        else:
            logit = self.with_network[0] + self.with_network[1] * evidence + self.with_network[2] * face_logit
        return 0.5 + 0.5 * math.tanh(logit / 2)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Model:
    scheme: Scheme
    shape: ShapeModel
    visibility: VisibilityTable
    banks: dict[BankName, ExpertBank]
    networks: Networks
    calibration: Calibration
    origin: dict[str, Any]
    """The render jobs, with their seeds, and the recipe that made it."""
    templates: dict[int, tuple[AppearanceModel, ...]] | None = None
    """For each of `trained_views`, a model for each level of the pyramid."""
