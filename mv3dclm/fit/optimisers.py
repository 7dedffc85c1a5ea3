"""The optimisers of the PCA templates, and the loading of a user's own. Each call is one iteration."""

import math
import runpy
import traceback
from collections.abc import Callable
from pathlib import Path

import numpy as np
lazy from scipy.optimize import minimize

from mv3dclm.errors import InputError
from mv3dclm.fit.objective import Objective, Optimiser
from mv3dclm.geometry.arrays import Floats

SEARCHED_DIRECTIONS = 20
_SIMPLEX_EVALUATIONS = 10 * SEARCHED_DIRECTIONS  # About as many as one sweep of Powell's method takes.
_LINE_TOLERANCE = 1e-3  # SciPy's line searches stop at 100 times this, relative to their step.


def gauss_newton(objective: Objective) -> Floats:
    """On the squared error, with the template's slopes for the picture's (inverse additive alignment)."""
    at, prior = objective.linearised(np.zeros(objective.size), by_template=True), objective.prior
    return np.linalg.solve(at.jj + prior.precision, at.jt - at.jg + prior.pull)


def fastncc(objective: Objective) -> Floats:
    """The closed-form maximum of the patches' correlation with the linearised template (inverse ECC).

    It is the step of `gauss_newton` for the patches times a gain, which is solved for as well.
    """
    at, prior = objective.linearised(np.zeros(objective.size), by_template=True), objective.prior
    sides = np.column_stack([at.jt + prior.pull, at.jg])
    by_template, by_patches = np.linalg.solve(at.jj + prior.precision, sides).T
    # Far from the match the exact gain has a pole, so the correlation that is left counts for at least a tenth.
    left = max(at.gt - at.jt @ by_patches, 0.1 * math.sqrt(at.gg * objective.template_energy), 1e-12)
    return by_template - (objective.template_energy - at.jt @ by_template) / left * by_patches


def _search(objective: Objective, method: str, options: Callable[[int], dict[str, object]]) -> Floats:
    start, directions = objective.subspace(SEARCHED_DIRECTIONS)
    found = minimize(
        lambda along_px: objective.correlation_cost(start + along_px @ directions),
        np.zeros(len(directions)),
        method=method,
        options=options(len(directions)),
    )
    return start + found.x @ directions


def powell(objective: Objective) -> Floats:
    """One sweep of line searches on the correlation."""
    return _search(objective, "Powell", lambda n: {"maxiter": 1, "xtol": _LINE_TOLERANCE, "direc": 0.2 * np.eye(n)})


def nelder_mead(objective: Objective) -> Floats:
    """The simplex on the correlation, for as many evaluations as a sweep of Powell's method."""

    def options(count: int) -> dict[str, object]:
        simplex_px = 0.3 * np.eye(count + 1, count, -1)
        return {"maxfev": _SIMPLEX_EVALUATIONS, "initial_simplex": simplex_px, "adaptive": True}

    return _search(objective, "Nelder-Mead", options)


OPTIMISERS: dict[str, Optimiser] = {
    "gauss-newton": gauss_newton,
    "fastncc": fastncc,
    "powell": powell,
    "nelder-mead": nelder_mead,
}


def load_optimiser(name: str) -> Optimiser:
    """One of `OPTIMISERS`, or the function `FILE.py:NAME`, whose failures and wrong answers become `InputError`."""
    if name in OPTIMISERS:
        return OPTIMISERS[name]
    file, _, function_name = name.rpartition(":")
    if not file or not function_name.isidentifier():
        raise InputError(f"{name}: name an optimiser as FILE.py:NAME")
    if not Path(file).is_file():
        raise InputError(f"{file}: no such file")
    try:
        function = runpy.run_path(file).get(function_name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{file}: cannot be run ({_described(error)})") from error
    if not callable(function):
        raise InputError(f"{file}: defines no function {function_name}")

    def checked(objective: Objective) -> Floats:
        try:
            step = np.asarray(function(objective), float)
        except (Exception, SystemExit) as error:
            raise InputError(f"{name}: failed ({_described(error, file)})") from error
        if step.shape != (objective.size,):
            raise InputError(f"{name}: must return a step of {objective.size} numbers, not the shape {step.shape}")
        return step

    return checked


def _described(error: BaseException, file: str = "") -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    return " ".join(f"{f'line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}".split())
