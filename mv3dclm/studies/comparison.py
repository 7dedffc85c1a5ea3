"""Running the papers' experiments, and writing their report."""

from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from mv3dclm.errors import InputError, SetupError
from mv3dclm.fit.methods import CLM_METHODS, refiner
from mv3dclm.fit.objective import Optimiser
from mv3dclm.fit.optimisers import OPTIMISERS, load_optimiser
from mv3dclm.geometry.face import Jaw
from mv3dclm.model.file import load_model
from mv3dclm.model.values import Model
from mv3dclm.studies.bench import Bench, Findings
from mv3dclm.studies.experiments import experts, lighting, optimisers, views
from mv3dclm.studies.labelled import is_labelled, open_labelled
from mv3dclm.studies.material import Material
from mv3dclm.studies.report import write_report
from mv3dclm.studies.starts import Starts
from mv3dclm.studies.tables import staged
from mv3dclm.studies.unlabelled import open_unlabelled
from mv3dclm.tracking.compiling import announce_compiling
from mv3dclm.workers import Progress, silent

EXPERIMENTS: dict[str, Callable[[Bench, Sequence[Material]], Iterator[Findings]]] = {
    "views": views.run,
    "optimisers": optimisers.run,
    "experts": experts.run,
    "lighting": lighting.run,
}
_NEEDED_METHODS = {"views": ["fastncc"], "optimisers": ["fastncc"], "experts": list(CLM_METHODS), "lighting": []}
_QUICK_STILLS, _QUICK_CLIPS, _QUICK_FRAMES = 40, 3, 30


def compare(
    inputs: Sequence[Path | str] | Path | str,
    output: Path | str,
    *,
    experiments: Sequence[str] = (),
    optimisers: Sequence[str | Optimiser] = (),
    model: Model | Path | str | None = None,
    jaw: Jaw = "outline",
    seed: int = 0,
    quick: bool = False,
    heads: Path | str | None = None,
    cache: Path | str | None = None,
    workers: int = 1,
    progress: Progress = silent,
) -> dict[str, list[Findings]]:
    """Run methods side by side, and write `report.html` with its tables and figures into the folder `output`.

    With no `inputs`, it renders its own from `heads`. `optimisers` are functions, or their names as `FILE.py:NAME`.
    `cache` keeps renders and small models between runs, and `workers` make them. Fits are timed in this process.
    """
    announce_compiling()
    paths, loaded = [Path(each) for each in ([inputs] if isinstance(inputs, Path | str) else inputs)], load_model(model)
    own = _named(optimisers)
    chosen, skipped = _choose(experiments, loaded, bool(paths), bool(own))
    materials = _open(paths, loaded, jaw, quick, progress)
    bench = Bench(
        model=loaded,
        starts=Starts(loaded, seed),
        optimisers=own,
        seed=seed,
        is_quick=quick,
        heads=heads,
        cache=user_cache_path("mv3dclm") if cache is None else Path(cache),
        workers=workers,
        progress=progress,
    )
    notes = [f"Not run: {name}, because {cause}." for name, cause in skipped.items()]
    if not paths and bench.has_seen_heads:
        notes.append("The rendered people are new, but the model was trained on their heads and skins.")
    with staged(Path(output)) as folder:
        results = {name: list(EXPERIMENTS[name](bench, materials)) for name in chosen}
        model_name = "the shipped model" if model is None else "a given model" if model is loaded else str(model)
        write_report(folder, results, bench, model_name, notes)
    return results


def _named(optimisers: Sequence[str | Optimiser]) -> dict[str, Optimiser]:
    named: dict[str, Optimiser] = {}
    for each in optimisers:
        name = each.rpartition(":")[2] if isinstance(each, str) else getattr(each, "__name__", type(each).__name__)
        while name in named or name in OPTIMISERS:
            name += "'"
        named[name] = load_optimiser(each) if isinstance(each, str) else each
    return named


def _check(experiment: str, model: Model) -> None:
    if experiment not in EXPERIMENTS:
        raise InputError(f"{experiment!r} is no experiment; choose from {', '.join(EXPERIMENTS)}")
    if experiment == "lighting" and not find_spec("torch"):
        raise SetupError("the lighting experiment needs the `train` extra of mv3dclm: install `.[train]`")
    for method in _NEEDED_METHODS[experiment]:
        refiner(model, method)


def _choose(
    asked: Sequence[str], model: Model, has_input: bool, has_optimiser: bool
) -> tuple[list[str], dict[str, str]]:
    """The experiments to run, and why others were left out. One that was asked for must be possible."""
    wanted = list(dict.fromkeys([*asked, *["optimisers"] * has_optimiser]))
    for name in wanted:
        _check(name, model)
    if asked:
        return wanted, {}
    skipped = {"lighting": "with input, it runs only when `--experiment lighting` asks for it"} if has_input else {}
    for name in EXPERIMENTS:
        try:
            _check(name, model)
        except (InputError, SetupError) as error:
            skipped.setdefault(name, str(error))
    if len(skipped) == len(EXPERIMENTS):
        raise InputError(f"no experiment can run: {skipped['views']}")
    return [name for name in EXPERIMENTS if name not in skipped], skipped


def _open(paths: list[Path], model: Model, jaw: Jaw, quick: bool, progress: Progress) -> list[Material]:
    """Each labelled folder by itself, and all videos as one."""
    materials = [open_labelled(path, model, jaw) for path in dict.fromkeys(paths) if is_labelled(path)]
    if quick:
        materials = [each.shortened(_QUICK_STILLS, _QUICK_CLIPS, _QUICK_FRAMES) for each in materials]
    if videos := [path for path in paths if not is_labelled(path)]:
        limits = (_QUICK_CLIPS, _QUICK_FRAMES) if quick else (None, None)
        materials.append(open_unlabelled(videos, model, progress, *limits))
    return materials
