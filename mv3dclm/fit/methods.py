"""The names of `--method`."""

from mv3dclm.errors import InputError
lazy from mv3dclm.fit.baselines import BaselineClm
lazy from mv3dclm.fit.clm import Clm, ClmSettings, Refiner
lazy from mv3dclm.fit.optimisers import OPTIMISERS
lazy from mv3dclm.fit.search import Search
lazy from mv3dclm.fit.templates import Templates
lazy from mv3dclm.model.values import BankName, Model

DEFAULT_METHOD = "clnf"
CLM_METHODS: dict[str, tuple[BankName, bool]] = {
    "clnf": ("default", False),
    "lnf-rlms": ("default", True),
    "svr-nurlms": ("svr", False),
    "svr-rlms": ("svr", True),
    "paper-clnf": ("lnf", False),
    "paper-lnf-rlms": ("lnf", True),
    "paper-clnf-no-edges": ("lnf-no-edges", False),
}
"""Each one's bank of experts, and whether all points weigh the same."""
TEMPLATE_METHODS = ("gauss-newton", "fastncc", "powell", "nelder-mead")
METHODS = (*CLM_METHODS, *TEMPLATE_METHODS)


def clm(model: Model, method: str) -> Clm:
    bank, is_uniform = CLM_METHODS[method]
    if bank not in model.banks:
        raise InputError(f"the method {method} needs the `{bank}` experts, which this model was trained without")
    return (Clm if bank == "default" else BaselineClm)(model, ClmSettings(bank, is_uniform))


def refiner(model: Model, method: str) -> Refiner:
    if method not in METHODS:
        raise InputError(f"{method!r} is no method; choose from {', '.join(METHODS)}")
    return Search(model, Templates(model), OPTIMISERS[method]) if method in TEMPLATE_METHODS else clm(model, method)
