"""The names of `--method`."""

from mv3dclm.errors import InputError
lazy from mv3dclm.fit.clm import Clm, ClmSettings, Refiner
lazy from mv3dclm.fit.optimisers import OPTIMISERS
lazy from mv3dclm.fit.templates import Search, Templates
lazy from mv3dclm.model.values import BankName, Model

DEFAULT_METHOD = "clnf"
_CLM_METHODS: dict[str, tuple[BankName, bool]] = {
    "clnf": ("default", False),
    "lnf-rlms": ("default", True),
    "svr-nurlms": ("svr", False),
    "svr-rlms": ("svr", True),
    "paper-clnf": ("lnf", False),
    "paper-lnf-rlms": ("lnf", True),
    "paper-clnf-no-edges": ("lnf-no-edges", False),
}
TEMPLATE_METHODS = ("gauss-newton", "fastncc", "powell", "nelder-mead")
METHODS = (*_CLM_METHODS, *TEMPLATE_METHODS)


def refiner(model: Model, method: str) -> Refiner:
    if method not in METHODS:
        raise InputError(f"{method!r} is no method; choose from {', '.join(METHODS)}")
    if method in TEMPLATE_METHODS:
        return Search(model, Templates(model), OPTIMISERS[method])
    bank, is_uniform = _CLM_METHODS[method]
    if bank not in model.banks:
        raise InputError(f"the method {method} needs the `{bank}` experts, which this model was trained without")
    return Clm(model, ClmSettings(bank, is_uniform))
