"""The multi-view paper's first experiment: 15 appearance models against the frontal one alone."""

from collections.abc import Iterator, Sequence

from mv3dclm.fit.optimisers import fastncc
from mv3dclm.fit.search import Search
from mv3dclm.fit.templates import Templates
from mv3dclm.studies import figures
from mv3dclm.studies.bench import Bench, Findings, Illustration
from mv3dclm.studies.material import Material
from mv3dclm.studies.renders import turns

_TURNED_DEG = 30


def run(bench: Bench, inputs: Sequence[Material]) -> Iterator[Findings]:
    methods = {
        "multi-view": Search(bench.model, Templates(bench.model), fastncc),
        "single-view": Search(bench.model, Templates(bench.model, single_view=True), fastncc),
    }
    for material in inputs or [turns(bench)]:
        errors, starts = bench.race("views", material, methods, bench.starts.network)
        findings = Findings(material, errors, {"network": starts})
        findings.contrast("multi-view", "single-view")
        findings.contrast("multi-view", "single-view", _TURNED_DEG)
        if regions := errors["multi-view"].by_region():
            for region in regions:
                findings.contrast("multi-view", "single-view", region=region)
            caption = "Error by region of the face, with 95% intervals."
            findings.illustrations.append(Illustration("regions", caption, figures.regions(errors)))
        yield findings
