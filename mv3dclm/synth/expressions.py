"""Random expressions, visemes and gaze, as weights of ARKit-named shapes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mv3dclm.errors import InputError
from mv3dclm.synth.chance import pick

type Weights = dict[str, float]

# The most that each unit takes. A name without a side stands for both sides.
_SMILE = {"mouthSmile": 1.25, "cheekSquint": 0.8, "eyeSquint": 0.6, "mouthDimple": 0.4, "cheekRaiser": 0.4}
_GRIN = _SMILE | {"mouthUpperUp": 0.75, "mouthLowerDown": 0.9, "jawOpen": 0.2, "mouthStretch": 0.35}
EMOTIONS: dict[str, Weights] = {
    "smile": _SMILE,
    "grin": _GRIN,
    "laugh": _GRIN | {"jawOpen": 0.55, "browInnerUp": 0.4},
    "giggle": _GRIN | {"jawOpen": 0.35, "eyeSquint": 1.0, "noseSneer": 0.4},
    "surprise": {"jawOpen": 0.8, "browInnerUp": 1.0, "browOuterUp": 1.0, "eyeWide": 1.0, "mouthFunnel": 0.3},
    "shout": {"jawOpen": 1.4, "mouthStretch": 0.6, "mouthUpperUp": 0.7, "mouthLowerDown": 0.6, "browDown": 0.6},
    "anger": {"browDown": 1.0, "eyeSquint": 0.7, "mouthPress": 0.7, "noseSneer": 0.4, "mouthShrugLower": 0.4},
    "sadness": {"browInnerUp": 1.0, "mouthFrown": 1.3, "mouthShrugLower": 0.7, "browDown": 0.4},
    "disgust": {"noseSneer": 1.0, "mouthUpperUp": 0.8, "browDown": 0.8, "mouthFrown": 0.5, "cheekSquint": 0.6},
    "fear": {"browInnerUp": 0.9, "eyeWide": 0.8, "mouthStretch": 0.9, "mouthLowerDown": 0.6, "jawOpen": 0.25},
    "brows_up": {"browInnerUp": 0.9, "browOuterUp": 1.0},
}
VISEMES: dict[str, Weights] = {
    "ah": {"jawOpen": 0.5, "mouthLowerDown": 0.4, "mouthUpperUp": 0.2},
    "ch": {"jawOpen": 0.15, "mouthFunnel": 0.7, "mouthUpperUp": 0.3, "mouthLowerDown": 0.3},
    "ee": {"jawOpen": 0.14, "mouthStretch": 0.5, "mouthSmile": 0.35, "mouthLowerDown": 0.5, "mouthUpperUp": 0.3},
    "k": {"jawOpen": 0.25, "mouthLowerDown": 0.3, "mouthStretch": 0.2},
    "oo": {"jawOpen": 0.22, "mouthPucker": 0.9, "mouthFunnel": 0.5},
    "p": {"mouthPress": 0.7, "mouthRollLower": 0.4, "mouthRollUpper": 0.4},
    "th": {"jawOpen": 0.14, "mouthUpperUp": 0.3, "mouthLowerDown": 0.25},
    "f": {"jawOpen": 0.08, "mouthRollLower": 0.6, "mouthUpperUp": 0.4},
}
_DRAWN_EMOTIONS = (*[_SMILE] * 2, *[_GRIN] * 6, *EMOTIONS.values())  # People mostly smile for a camera.
_SCRIPTED_STRENGTH = 0.8
_UNIT_PREFIXES = ("brow", "cheek", "eye", "jaw", "mouth", "nose", "tongue")
_NEVER_ALONE = ("eyeLook", "eyeBlink", "mouthClose", "tongue")
_FULL_GAZE_DEG = 30.0


@dataclass(frozen=True, slots=True)
class Expression:
    weights: Weights
    gaze_deg: tuple[float, float] = (0.0, 0.0)
    """Towards the subject's left, and down."""

    def towards(self, other: Expression, share: float) -> Expression:
        names = sorted(self.weights | other.weights)
        weights = {name: (1 - share) * self.weights.get(name, 0) + share * other.weights.get(name, 0) for name in names}
        left, down = (1 - share) * np.array(self.gaze_deg) + share * np.array(other.gaze_deg)
        return Expression(weights, (left, down))


def random_expression(rng: Generator, names: Collection[str], expressive: float) -> Expression:
    """An expression from the shapes in `names`. It is other than neutral with the probability `expressive`."""
    if expressive == 0:
        return Expression({})
    weights: Weights = {}
    units = [name for name in names if name.startswith(_UNIT_PREFIXES) and not name.startswith(_NEVER_ALONE)]
    if rng.random() < expressive:
        weights = random_viseme(rng, names) if rng.random() < 0.3 else _vary(rng, pick(rng, _DRAWN_EMOTIONS))
        for _ in range(rng.poisson(1.5) if units else 0):
            name = pick(rng, units)
            weights[name] = max(weights.get(name, 0), rng.random() ** 2 * (1.0 if name.startswith("brow") else 0.7))
    eyes = rng.random()
    if eyes < 0.12:
        weights |= _sided("eyeBlink", *[min(1.0, rng.uniform(0.3, 1.4))] * 2)
    elif eyes < 0.13:
        weights[pick(rng, ("eyeBlinkLeft", "eyeBlinkRight"))] = rng.uniform(0.6, 1)
    elif eyes < 0.4:
        weights |= _sided("eyeBlink", *[rng.uniform(0, 0.25)] * 2)
    elif eyes < 0.6:
        weights |= _sided("eyeWide", *[rng.uniform(0, 0.6)] * 2)
    left, down = np.clip(rng.normal(0, (13, 7)), -_FULL_GAZE_DEG, _FULL_GAZE_DEG)
    sideways = ("eyeLookOutLeft", "eyeLookInRight") if left > 0 else ("eyeLookInLeft", "eyeLookOutRight")
    weights |= dict.fromkeys(sideways, abs(left) / _FULL_GAZE_DEG)
    weights |= _sided("eyeLookDown" if down > 0 else "eyeLookUp", *[abs(down) / _FULL_GAZE_DEG] * 2)
    for side in ("Left", "Right"):  # Together these would push the lids through each other.
        open_share = 1 - weights.get(f"eyeBlink{side}", 0)
        for name in {f"eyeSquint{side}", f"eyeLookDown{side}", f"eyeWide{side}"} & weights.keys():
            weights[name] *= open_share
    return Expression(weights, (left, down))


def random_viseme(rng: Generator, names: Collection[str]) -> Weights:
    whole = [name for name in names if not name.startswith(_UNIT_PREFIXES)]
    return {pick(rng, whole): rng.uniform(0.4, 1)} if whole else _vary(rng, pick(rng, list(VISEMES.values())))


def named_expression(name: str, shape_names: Collection[str]) -> Expression:
    """One of the head's own shapes, or an emotion or a viseme made from them."""
    if name in shape_names:
        return Expression({name: 1.0})
    presets: dict[str, Weights] = {"neutral": {}, **EMOTIONS, **VISEMES}
    if name not in presets:
        raise InputError(f"`sequence`: {name!r} is neither a shape of the head nor one of {', '.join(presets)}")
    sided = ((unit + side, limit) for unit, limit in presets[name].items() for side in ("", "Left", "Right"))
    return Expression({unit: _SCRIPTED_STRENGTH * limit for unit, limit in sided})


def _vary(rng: Generator, limits: Weights) -> Weights:
    strength = rng.uniform(0.45, 1)
    weights: Weights = {}
    for name, limit in limits.items():
        weight = limit * strength * rng.uniform(0.45, 1.1)
        weights |= {name: weight} | _sided(name, *(weight * rng.uniform(0.85, 1.1, 2)))
    return weights


def _sided(name: str, *weights: float) -> Weights:
    return {f"{name}Left": weights[0], f"{name}Right": weights[1]}
