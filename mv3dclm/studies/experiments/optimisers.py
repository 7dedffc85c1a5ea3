"""The multi-view paper's second experiment: optimisers on one objective, with four iterations a frame each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from mv3dclm.fit.clm import Effort, Refiner
from mv3dclm.fit.optimisers import OPTIMISERS
from mv3dclm.fit.response_maps import ResponseMaps
from mv3dclm.fit.search import Search
from mv3dclm.fit.templates import Templates
from mv3dclm.studies import figures
from mv3dclm.studies.bench import Bench, Findings, Illustration
from mv3dclm.studies.material import Material
from mv3dclm.studies.metrics import WITHIN_DE
from mv3dclm.studies.race import race
from mv3dclm.studies.renders import turns

_START_ERRORS_DE = (0.1, 0.15, 0.2, 0.3, 0.45)
_TRIALS, _QUICK_TRIALS = 60, 6
_ON_MAPS = "maps/"


def _methods(bench: Bench) -> dict[str, Refiner]:
    model = bench.model
    templates, maps = Templates(model), ResponseMaps(model)
    for_maps = {name: OPTIMISERS[name] for name in ("gauss-newton", "powell")} | dict(bench.optimisers)
    return {
        **{name: Search(model, templates, each) for name, each in (OPTIMISERS | dict(bench.optimisers)).items()},
        f"{_ON_MAPS}nu-rlms": maps.mean_shift(),
        **{_ON_MAPS + name: Search(model, maps, each) for name, each in for_maps.items()},
    }


def _add_convergence(bench: Bench, findings: Findings, methods: Mapping[str, Refiner]) -> None:
    material, trials = findings.material, _QUICK_TRIALS if bench.is_quick else _TRIALS
    spread = islice(material.shots(), 0, None, max(material.count // trials, 1))
    shots = [*islice((shot for shot in spread if shot.label.truth and shot.label.truth.fit), trials)]
    if not shots:
        return
    stills = replace(material, shots=partial(iter, shots), count=len(shots), is_video=False)
    for done, size_de in enumerate(_START_ERRORS_DE, 1):
        errors, starts = race(
            bench.model, stills, methods, partial(bench.starts.displaced, size_de), effort=Effort.ALONE
        )
        findings.starts[f"displaced by {size_de:g}"] = starts
        for name, each in errors.items():
            share, low, high, *_ = each.interval((each.de <= WITHIN_DE).astype(float))
            shares = {"converged": share, "low": max(low, 0), "high": min(high, 1)}
            findings.convergence.append({"method": name, "start_de": size_de, "trials": len(shots), **shares})
        bench.progress(f"convergence: {material.name}", done, len(_START_ERRORS_DE))
    caption = (
        f"The share of {len(shots)} fits that end within {WITHIN_DE:g} dₑ after one frame's four iterations. Each "
        "starts from the mean face at the true pose, moved rigidly at random by the distance on the axis."
    )
    findings.illustrations.append(Illustration("convergence", caption, figures.convergence(findings.convergence)))


def run(bench: Bench, inputs: Sequence[Material]) -> Iterator[Findings]:
    methods = _methods(bench)
    for material in inputs or [turns(bench)]:
        errors, starts = bench.race("optimisers", material, methods, bench.starts.network)
        findings = Findings(material, errors, {"network": starts})
        for name in methods:
            if name != (reference := f"{_ON_MAPS}nu-rlms" if name.startswith(_ON_MAPS) else "gauss-newton"):
                findings.contrast(name, reference)
        findings.illustrations.append(Illustration("cost", "Error against CPU time.", figures.cost(errors)))
        _add_convergence(bench, findings, methods)
        yield findings
