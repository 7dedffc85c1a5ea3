"""From rendered sets to a model file."""

import shutil
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mv3dclm.errors import InputError, SetupError
from mv3dclm.files import replacing
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.scheme import IBUG68, Scheme
from mv3dclm.geometry.shape import ShapeModel
from mv3dclm.geometry.views import VIEWS_DEG
from mv3dclm.model.file import decode, encode, load_model, save_model
from mv3dclm.model.values import (
    SCALES_MM_PER_PX,
    AppearanceModel,
    Calibration,
    ExpertBank,
    ExpertSet,
    Layer,
    Model,
    Networks,
    VisibilityTable,
    trained_views,
)
from mv3dclm.synth.dataset import RenderedSet
from mv3dclm.training.borrowed_networks import adapt_start_network, has_few_people
from mv3dclm.training.portraits import Portraits, store_portraits
from mv3dclm.training.recipe import FULL, BankRecipe, Recipe
from mv3dclm.training.shape import learn_shape, vertices_mm
from mv3dclm.training.stages import Stage, fingerprint, run_stages
from mv3dclm.training.visibility import learn_visibility
from mv3dclm.workers import Progress, silent
lazy from mv3dclm.training.calibration import calibrate
lazy from mv3dclm.training.detector import train_detector
lazy from mv3dclm.training.experts import train_experts
lazy from mv3dclm.training.start_network import EARLY_SHARE, train_start_network
lazy from mv3dclm.training.templates import train_templates

_MOST_SHAPE_SHARDS = 300
_UNCALIBRATED = Calibration(experts_alone=(0, 0), with_network=(0, 0, 0))


@dataclass(frozen=True, slots=True, eq=False)
class _Ground:
    """What every stage builds on."""

    scheme: Scheme
    shape: ShapeModel
    visibility: VisibilityTable


def train(
    sets: Sequence[Path | str] | Path | str,
    output: Path | str,
    *,
    recipe: Recipe = FULL,
    keep_networks: bool | None = None,
    workers: int = 1,
    work: Path | str | None = None,
    progress: Progress = silent,
) -> Model:
    """Train a model and save it as `output`.

    Finished stages lie in the folder `OUTPUT.training` until the end, and the same call goes on from them. A folder
    named as `work` takes its place and is kept, so that a later recipe trains only what it changes.

    `keep_networks` adapts the shipped detector and start network instead of training new ones. By default it does so
    for sets of fewer than 30 scanned people.
    """
    if not all(map(find_spec, ("torch", "sklearn"))):
        raise SetupError("Training needs the `train` extra of mv3dclm: install `.[train]`.")
    output, rendered = Path(output), [RenderedSet(each) for each in ([sets] if isinstance(sets, Path | str) else sets)]
    if output.is_dir():
        raise InputError(f"{output}: is a folder, and a model is a file")
    for other in rendered[1:]:
        if other.manifest.scheme != rendered[0].manifest.scheme:
            raise InputError(f"{other.folder}: its landmark scheme is not that of {rendered[0].folder}")
    root = output.with_name(f"{output.name}.training") if work is None else Path(work)
    folder = root / fingerprint([each.manifest for each in rendered], recipe.identity_modes, recipe.expression_modes)
    ground = _prepare(rendered, recipe, folder, progress)

    def stage(name: str, function: Callable[..., Generator[float, None, Any]], cost: float, **settings: Any) -> Stage:
        path = folder / f"{name}-{fingerprint(settings)}.msgpack"
        return Stage(path, partial(_on_portraits, folder, ground.scheme, function, settings), cost)

    def expert_stages(bank: BankRecipe) -> list[list[Stage]]:
        """By scale, and then by column."""
        cost = (bank.shared_faces + 3 * bank.own_faces) * (5e-4 + 2e-5 * max(bank.neurons, 16))
        settings = {"visibility": ground.visibility, "recipe": bank, "seed": recipe.seed}
        return [
            [stage("experts", train_experts, cost, views=views, scale=scale, **settings) for views in _columns(ground)]
            for scale in range(len(SCALES_MM_PER_PX))
        ]

    def own_networks() -> tuple[tuple[Layer, ...], Stage]:
        """The detector, and the stage that finishes the start network against it."""
        points_mm = ground.shape.mean_mm[: ground.scheme.count]
        crops, scenes = recipe.start_crops, recipe.detector_scenes
        checkpoints = (
            folder / f"start-{fingerprint(crops, scenes, seed)}.npz",
            folder / f"detector-{fingerprint(scenes, seed)}.npz",
        )
        start_network = partial(train_start_network, points_mm=points_mm, checkpoint=checkpoints[0])
        early = stage(f"early-{checkpoints[0].stem}", start_network, 9e-4 * EARLY_SHARE * crops, crops=crops, seed=seed)
        detector = stage(
            "detector", partial(train_detector, checkpoint=checkpoints[1]), 9e-4 * scenes, scenes=scenes, seed=seed
        )
        run_stages([early, detector], "Training the detector", workers, progress)
        cost, layers = 1e-3 * (1 - EARLY_SHARE) * crops, detector.result(tuple[Layer, ...])
        return layers, stage("start", start_network, cost, crops=crops, seed=seed, detector=layers)

    def shipped_networks() -> tuple[tuple[Layer, ...], Stage]:
        shipped = load_model().networks
        return shipped.detector, stage("adapted", adapt_start_network, 2, shipped=shipped.start, seed=seed)

    seed, is_kept = recipe.seed, has_few_people(rendered) if keep_networks is None else keep_networks
    detector_layers, start = shipped_networks() if is_kept else own_networks()
    banks = {name: expert_stages(bank) for name, bank in recipe.banks.items()}
    stages = [start, *(each for scales in banks.values() for columns in scales for each in columns)]
    templates = {
        view: stage("templates", train_templates, 4e-3 * wanted.faces, view=view, recipe=wanted, seed=seed)
        for view in trained_views(ground.scheme)
        if (wanted := recipe.templates)
    }
    title = "Training the experts" if is_kept else "Training the rest"
    run_stages([*stages, *templates.values()], title, workers, progress)

    model = Model(
        scheme=ground.scheme,
        shape=ground.shape,
        visibility=ground.visibility,
        banks={name: _bank(recipe.banks[name], scales) for name, scales in banks.items()},
        networks=Networks(detector=detector_layers, start=start.result(tuple[Layer, ...])),
        calibration=_UNCALIBRATED,
        origin=_origin(rendered, recipe) | {"networks": "shipped" if is_kept else "own"},
        templates={view: each.result(tuple[AppearanceModel, ...]) for view, each in templates.items()} or None,
    )
    calibration = calibrate(model, Portraits(folder, ground.scheme), recipe.calibration_fits, recipe.seed, progress)
    save_model(model := replace(model, calibration=calibration), output)
    if work is None:
        shutil.rmtree(root)
    return model


def _prepare(rendered: Sequence[RenderedSet], recipe: Recipe, folder: Path, progress: Progress) -> _Ground:
    path, scheme = folder / "ground.msgpack", rendered[0].manifest.scheme
    if not path.exists():
        shapes_mm = [*islice(_trained_shapes_mm(each), _MOST_SHAPE_SHARDS // len(rendered) + 1) for each in rendered]
        if not shapes_mm:
            raise InputError(f"{rendered[0].folder}: every sample is in the test split")
        neutral_mm, expressive_mm = np.concatenate(shapes_mm, axis=1)
        shape, reference = learn_shape(
            neutral_mm, expressive_mm, scheme, recipe.identity_modes, recipe.expression_modes
        )
        if scheme != IBUG68:  # The networks look at the origin, so it stays mid-face wherever the points lie.
            middle_mm = neutral_mm[:, : scheme.count].mean(axis=(0, 1)) * (not scheme.mirror, 1, 1)
            shape = replace(shape, mean_mm=(shape.mean_mm + middle_mm).astype(np.float32))
            reference = replace(reference, points_mm=reference.points_mm + middle_mm)
        folder.mkdir(parents=True, exist_ok=True)
        store_portraits(rendered, reference, folder, progress)
        portraits = Portraits(folder, scheme)
        if not portraits.held_out.any():
            raise InputError(f"{rendered[0].folder}: too few people to train on; a set needs at least 20")
        with replacing(path) as scratch:
            scratch.write_bytes(encode(_Ground(scheme, shape, learn_visibility(portraits))))
    return decode(path.read_bytes(), _Ground)


def _trained_shapes_mm(rendered: RenderedSet) -> Iterator[Floats]:
    """For each shard, the neutral and the expressive shapes outside the test split."""
    return (np.array(vertices_mm(each.labels))[:, ~each.is_test] for each in rendered.shards() if not all(each.is_test))


def _on_portraits(
    folder: Path, scheme: Scheme, function: Callable[..., Generator[float, None, Any]], settings: dict[str, Any]
) -> Generator[float, None, Any]:
    return function(Portraits(folder, scheme), **settings)


def _columns(ground: _Ground) -> list[tuple[int, ...]]:
    """The trained views, grouped by yaw."""
    by_yaw = sorted(trained_views(ground.scheme), key=VIEWS_DEG.__getitem__)
    return [tuple(views) for _, views in groupby(by_yaw, lambda view: VIEWS_DEG[view][0])]


def _bank(recipe: BankRecipe, scales: list[list[Stage]]) -> ExpertBank:
    by_scale = [{**column.result(dict[int, ExpertSet]) for column in columns} for columns in scales]
    views = {view: tuple(scale[view] for scale in by_scale) for view in by_scale[0]}
    return ExpertBank(objective=recipe.objective, views=views)


def _origin(rendered: Sequence[RenderedSet], recipe: Recipe) -> dict[str, Any]:
    manifests = [each.manifest for each in rendered]
    sets = [{"job": m.job, "library": m.library, "heads": [head.name for head in m.heads]} for m in manifests]
    return dict(
        msgspec.json.decode(msgspec.json.encode({"mv3dclm": version("mv3dclm"), "sets": sets, "recipe": recipe}))
    )
