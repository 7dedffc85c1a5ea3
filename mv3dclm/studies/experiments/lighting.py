"""The CLNF paper's second experiment: experts that have seen frontal light alone, under other light."""

import tempfile
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import structs

from mv3dclm.fit.methods import CLM_METHODS, clm
from mv3dclm.geometry.views import FRONTAL_VIEW, VIEWS_DEG
from mv3dclm.model.values import SCALES_MM_PER_PX, BankName, ExpertBank, ExpertSet, Model
from mv3dclm.studies.bench import Bench, Findings
from mv3dclm.studies.material import Material
from mv3dclm.studies.orientations import FromAfar
from mv3dclm.studies.renders import frontal_light, other_lights
from mv3dclm.training.portraits import Portraits, store_portraits
from mv3dclm.training.recipe import QUICK, BankRecipe
from mv3dclm.training.shape import Reference
from mv3dclm.training.stages import Stage, run_stages
lazy from mv3dclm.training.experts import train_experts

_BANKS: tuple[BankName, ...] = ("default", "lnf", "svr")
_SHOWN_FACES, _QUICK_SHOWN_FACES = 3200, 240
_CONTRASTS = (("paper-clnf", "svr-rlms"), ("paper-lnf-rlms", "svr-rlms"), ("clnf", "paper-clnf"))


def _train(store: Path, model: Model, scale: int, recipe: BankRecipe) -> Generator[float, None, ExpertSet]:
    views = yield from train_experts(Portraits(store, model.scheme), model.visibility, [FRONTAL_VIEW], scale, recipe, 0)
    return views[FRONTAL_VIEW]


def _small_model(bench: Bench) -> Model:
    """The model with new experts. The faces are all near the front, so one view's experts serve for every view."""
    model, faces = bench.model, _QUICK_SHOWN_FACES if bench.is_quick else _SHOWN_FACES
    recipes = {name: structs.replace(QUICK.banks[name], shared_faces=faces, own_faces=faces // 4) for name in _BANKS}
    rendered = bench.rendered(frontal_light(bench))
    with tempfile.TemporaryDirectory(dir=bench.cache) as store:

        def stage(scale: int, recipe: BankRecipe) -> Stage:
            path = bench.cached("experts", rendered.manifest, model.shape, model.visibility, scale, recipe)
            return Stage(path.with_suffix(".msgpack"), partial(_train, Path(store), model, scale, recipe), 1.0)

        stages = {name: [stage(scale, recipes[name]) for scale in range(len(SCALES_MM_PER_PX))] for name in _BANKS}
        if missing := [each for scales in stages.values() for each in scales if not each.path.exists()]:
            reference = Reference(model.shape.mean_mm[: model.scheme.count].astype(float), np.ones(model.scheme.count))
            store_portraits([rendered], reference, Path(store), bench.progress)
            run_stages(missing, "Training on frontal light", bench.workers, bench.progress)
    banks = {
        name: ExpertBank(
            objective=recipes[name].objective,
            views=dict.fromkeys(range(len(VIEWS_DEG)), tuple(each.result(ExpertSet) for each in scales)),
        )
        for name, scales in stages.items()
    }
    return replace(model, banks=banks)


def run(bench: Bench, inputs: Sequence[Material]) -> Iterator[Findings]:
    small = _small_model(bench)
    clms = {name: clm(small, name) for name, (bank, _) in CLM_METHODS.items() if bank in _BANKS}
    for material in inputs or other_lights(bench):
        methods = clms if material.is_video else {name: FromAfar(small, each, [(0, 0)]) for name, each in clms.items()}
        errors, starts = bench.race("lighting", material, methods, bench.starts.box)
        findings = Findings(material, errors, {"box": starts})
        for first, second in _CONTRASTS:
            findings.contrast(first, second)
        yield findings
