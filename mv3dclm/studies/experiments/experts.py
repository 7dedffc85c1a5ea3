"""The CLNF paper's first experiment: LNF against SVR, NU-RLMS against RLMS, and edges against none."""

from collections.abc import Iterator, Sequence

from mv3dclm.fit.methods import CLM_METHODS, clm
from mv3dclm.studies import expert_pictures
from mv3dclm.studies.bench import Bench, Findings, Illustration
from mv3dclm.studies.material import Material
from mv3dclm.studies.orientations import FIVE_ORIENTATIONS_DEG, FromAfar
from mv3dclm.studies.race import stay
from mv3dclm.studies.renders import stills

_CONTRASTS = (
    ("paper-lnf-rlms", "svr-rlms"),
    ("paper-clnf", "svr-nurlms"),
    ("paper-clnf", "paper-lnf-rlms"),
    ("svr-nurlms", "svr-rlms"),
    ("paper-clnf", "paper-clnf-no-edges"),
    ("paper-clnf", "svr-rlms"),
    ("clnf", "lnf-rlms"),
    ("clnf", "paper-clnf"),
)
_FIVE = "five/"


def _pictures(bench: Bench, material: Material) -> Iterator[Illustration]:
    shot = next(material.shots())
    if shot.label.truth and shot.label.truth.fit:
        caption = (
            "Response maps around the true places (+) of a few points of the first face. Brighter is likelier. "
            "A map covers the middle half of its picture."
        )
        yield Illustration("responses", caption, expert_pictures.responses(bench.model, shot))
    caption = "Each point's reliability in the frontal view at the finest scale: its held-out correlation."
    yield Illustration("reliabilities", caption, expert_pictures.reliabilities(bench.model))


def run(bench: Bench, inputs: Sequence[Material]) -> Iterator[Findings]:
    methods = {name: clm(bench.model, name) for name in CLM_METHODS}
    for material in inputs or [stills(bench)]:
        baseline = {} if material.is_video else {"start": stay}
        errors, starts = bench.race("experts", material, methods | baseline, bench.starts.network)
        findings = Findings(material, errors, {"network": starts}, illustrations=[*_pictures(bench, material)])
        for first, second in _CONTRASTS:
            findings.contrast(first, second)
        if not material.is_video:
            from_five = {
                _FIVE + name: FromAfar(bench.model, each, FIVE_ORIENTATIONS_DEG) for name, each in methods.items()
            }
            more, findings.starts["box"] = bench.race("five orientations", material, from_five, bench.starts.box)
            errors.update(more)
            for first, second in _CONTRASTS:
                findings.contrast(_FIVE + first, _FIVE + second)
            for name in "paper-clnf", "clnf":
                findings.contrast(name, _FIVE + name)
                findings.contrast(name, "start")
        yield findings
