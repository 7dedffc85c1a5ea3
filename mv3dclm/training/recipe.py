"""How long each part of a model is trained."""

import msgspec

from mv3dclm.model.values import BankName, Objective


class BankRecipe(msgspec.Struct, frozen=True, kw_only=True):
    objective: Objective
    neurons: int
    shared_faces: int
    """Shown to each scale of a column of views, which differ in pitch alone and start as one."""
    own_faces: int
    """Then shown to each scale of each view."""
    edges: bool = False


class TemplateRecipe(msgspec.Struct, frozen=True, kw_only=True):
    faces: int
    """Of each view."""
    modes: int


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    seed: int = 0
    identity_modes: int = 30
    expression_modes: int = 28
    start_crops: int
    detector_scenes: int
    banks: dict[BankName, BankRecipe]
    calibration_fits: int
    templates: TemplateRecipe | None = None


def _baselines(shared_faces: int, own_faces: int) -> dict[BankName, BankRecipe]:
    """The paper's experts, all on the same budget."""
    lnf = BankRecipe(objective="likelihood", neurons=7, shared_faces=shared_faces, own_faces=own_faces)
    return {
        "lnf": msgspec.structs.replace(lnf, edges=True),
        "lnf-no-edges": lnf,
        "svr": msgspec.structs.replace(lnf, objective="svr", neurons=1),
    }


FULL = Recipe(
    start_crops=1_280_000,
    detector_scenes=480_000,
    banks={
        "default": BankRecipe(objective="softmax", neurons=16, shared_faces=30_000, own_faces=7000),
        **_baselines(5000, 1500),
    },
    calibration_fits=4000,
    templates=TemplateRecipe(faces=4000, modes=48),
)
QUICK = Recipe(
    start_crops=80_000,
    detector_scenes=32_000,
    banks={
        "default": BankRecipe(objective="softmax", neurons=16, shared_faces=1600, own_faces=320),
        **_baselines(240, 48),
    },
    calibration_fits=600,
    templates=TemplateRecipe(faces=200, modes=16),
)
