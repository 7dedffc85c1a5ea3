"""What the experiments of `compare` share, and what they hand back."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from mv3dclm.errors import InputError
from mv3dclm.fit.clm import Refiner
from mv3dclm.fit.objective import Optimiser
from mv3dclm.geometry.shape import Fit
from mv3dclm.model.values import Model
from mv3dclm.studies.intervals import Interval
from mv3dclm.studies.labelled import rendered_material
from mv3dclm.studies.material import Label, Material
from mv3dclm.studies.metrics import Errors
from mv3dclm.studies.race import Race, race
from mv3dclm.studies.starts import Start, Starts
from mv3dclm.studies.tables import Row
from mv3dclm.studies.truth import Truths
from mv3dclm.synth.dataset import RenderedSet
from mv3dclm.synth.job import RenderJob, checked_job
from mv3dclm.training.stages import fingerprint
from mv3dclm.workers import Progress
lazy from mv3dclm.synth.rendering import open_heads, render


class Difference(NamedTuple):
    """The first method's error less the second's, frame by frame."""

    first: str
    second: str
    scope: str
    """Which frames, or which region of the face."""
    measure: str
    interval: Interval


class Illustration(NamedTuple):
    name: str
    caption: str
    figure: Figure


@dataclass(frozen=True, slots=True, eq=False)
class Findings:
    """Of one experiment on one input."""

    material: Material
    errors: dict[str, Errors]
    starts: dict[str, list[tuple[Label, Fit]]]
    """By their kind."""
    differences: list[Difference] = field(default_factory=list)
    illustrations: list[Illustration] = field(default_factory=list)
    convergence: list[Row] = field(default_factory=list)

    def contrast(self, first: str, second: str, least_yaw_deg: float = 0, region: str = "") -> None:
        one, other = self.errors[first], self.errors[second]
        values = one.by_region()[region] - other.by_region()[region] if region else one.main - other.main
        paired = one.interval(values, (least_yaw_deg, math.inf) if least_yaw_deg else None)
        if paired.units:
            scope = f"beyond {least_yaw_deg:g}° of yaw" if least_yaw_deg else region or "all"
            self.differences.append(Difference(first, second, scope, "de" if one.has_points else "deg", paired))


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Bench:
    model: Model
    starts: Starts
    optimisers: Mapping[str, Optimiser]
    """The user's own."""
    seed: int
    is_quick: bool
    heads: Path | str | None
    cache: Path
    workers: int
    progress: Progress

    def race(self, title: str, material: Material, methods: Mapping[str, Refiner], start: Start) -> Race:
        return race(self.model, material, methods, start, f"{title}: {material.name}", self.progress)

    def cached(self, kind: str, *causes: object) -> Path:
        """The place of something that depends on these causes alone."""
        return self.cache / f"{kind}-{fingerprint(version('mv3dclm'), open_heads(self.heads).fingerprint, *causes)}"

    def rendered(self, job: RenderJob) -> RenderedSet:
        if (count := open_heads(self.heads).index.scheme.count) != self.model.scheme.count:
            cause = f"has {count} points a face, and the model {self.model.scheme.count}"
            raise InputError(f"{self.heads or 'the starter head'}: {cause}; give INPUT or --heads")
        folder = self.cached("set", job)
        return render(job, folder, heads=self.heads, workers=self.workers, progress=self.progress)

    @property
    def has_seen_heads(self) -> bool:
        """Whether the model was trained on a head, and so on the skins, of the library that is rendered."""
        trained_on = {name for each in self.model.origin.get("sets", ()) for name in each["heads"]}
        return any(head.name in trained_on for head in open_heads(self.heads).index.heads)

    def test_renders(self, name: str, job: RenderJob, count: int | None = None) -> Material:
        rendered = self.rendered(checked_job(job, count=count, seed=job.seed + self.seed))
        return rendered_material(rendered, name, Truths(self.model, "outline"))
