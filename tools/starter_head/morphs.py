"""The average adult, random people around it, and expressions, all on MakeHuman's vertices."""

import re
from collections import defaultdict
from itertools import product

import numpy as np

from mv3dclm.geometry.arrays import Floats
from mv3dclm.heads.head import Anchors
from tools.starter_head.body import below_neckline_mm
from tools.starter_head.makehuman import MakeHuman
from tools.starter_head.paint import ramp

_ORIGINS = ("african", "asian", "caucasian")
_SIZE_SPREAD = 0.025
_LID_OVERLAP_MM = 0.7  # So that larger eyes close too.
_DETAIL_SPREAD = 0.3
_DETAIL_FOLDERS = ("head", "forehead", "eyebrows", "eyes", "nose", "mouth", "cheek", "chin", "ears", "neck")
# Sliders that need another spread; the first match counts.
_DETAIL_SPREADS = {
    r"head-(trans|angle)|neck-(trans|height)|ear-shape": 0.0,  # Posture and fantasy, not identity.
    r"eye-(push|height|scale)": 0.18,  # A blink has one size, and must still close the lids.
    r"nose-": 0.2,
    r"head-(?!age|fat)": 0.08,  # Seven whole-head shapes add up.
    r"mouth-(trans|scale)|forehead|neck|jaw-drop|chin-(bones|width|prog)|ear-": 0.17,
}
# One end of a slider, and the other.
_OPPOSITES = {"decr": "incr", "down": "up", "in": "out", "backward": "forward", "concave": "convex"}

type Slider = tuple[float, Floats, Floats]
"""A spread, and the (v, 3) offsets at 1 and at -1."""


def average_adult_mm(source: MakeHuman, landmarks: Anchors) -> Floats:
    """(v, 3) vertices, with the origin at the mean of the landmarks."""
    adult_mm = source.symmetric(_person_mm(source, np.full(3, 1 / 3), 0.5, {"young": 0.8, "old": 0.2}, 0.0))
    adult_mm = _with_closed_lips(source, adult_mm, landmarks)
    return adult_mm - landmarks.on(adult_mm).mean(axis=0)


def random_identity_mm(
    source: MakeHuman, sliders: list[Slider], neutral_mm: Floats, landmarks: Anchors, random: np.random.Generator
) -> Floats:
    """(v, 3) offsets from the neutral head to a random person."""
    age, share = ("child", random.uniform(0.3, 1)) if random.random() < 0.12 else ("old", random.beta(0.8, 1.6))
    origins, male, weight = random.dirichlet([0.35] * 3), random.beta(0.4, 0.4), np.clip(random.normal(0, 0.5), -1, 1)
    person_mm = _person_mm(source, origins, male, {"young": 1 - share, age: share}, weight)
    for spread, positive_mm, negative_mm in sliders:
        value = float(np.clip(random.normal(0, spread), -1, 1))
        person_mm += abs(value) * (positive_mm if value > 0 else negative_mm)

    person_mm = _with_closed_lips(source, source.symmetric(person_mm), landmarks)

    points_mm, neutral_points_mm = landmarks.on(person_mm), landmarks.on(neutral_mm)
    size = np.linalg.norm(points_mm - points_mm.mean(axis=0)) / np.linalg.norm(neutral_points_mm)
    # Most of the size is taken out: normal weights would answer every small child with a giant.
    scale = size**-0.65 * random.normal(1, _SIZE_SPREAD)
    offsets_mm = (person_mm - points_mm.mean(axis=0)) * scale - neutral_mm

    # The lip targets leave the teeth behind.
    upper = source.group("helper-upper-teeth")
    front = upper[neutral_mm[upper, 2] < neutral_mm[upper, 2].min() + 4]
    inside = np.concatenate([upper, source.group("helper-lower-teeth"), source.group("helper-tongue")])
    offsets_mm[inside] += landmarks.on(offsets_mm)[60:].mean(axis=0) - offsets_mm[front].mean(axis=0)
    # The rim moves less, so that it stays inside the renderer's torso.
    return offsets_mm * (1 - 0.7 * ramp(below_neckline_mm(neutral_mm), -70, 0))[:, None]


def detail_sliders(source: MakeHuman) -> list[Slider]:
    """The face's features. Of a pair only the left is taken, doubled: making the person symmetric shares it out."""
    ends_mm: dict[str, list[Floats]] = defaultdict(list)
    for name in (name for folder in _DETAIL_FOLDERS for name in source.target_names(f"{folder}/[!r]*")):
        stem, _, end = name.rpartition("-")
        ends_mm[f"{stem}-{_OPPOSITES.get(end, end)}"].append(source.target_mm(name) * (2 if "/l-" in name else 1))
    sliders = []
    for name, (positive_mm, *others_mm) in ends_mm.items():
        spread = next((spread for key, spread in _DETAIL_SPREADS.items() if re.search(key, name)), _DETAIL_SPREAD)
        sliders.append((spread, positive_mm, others_mm[0] if others_mm else -positive_mm))
    return sliders


def principal_modes_mm(samples_mm: Floats, count: int) -> Floats:
    """The (count, v, 3) main directions of (s, v, 3) offsets, scaled for standard normal weights."""
    rows = (samples_mm - samples_mm.mean(axis=0)).reshape(len(samples_mm), -1)
    mixes = np.linalg.eigh(rows @ rows.T)[1][:, ::-1][:, :count]
    return (mixes.T @ rows).reshape(count, -1, 3) / np.sqrt(len(rows))


def expressions_mm(source: MakeHuman, neutral_mm: Floats, landmarks: Anchors) -> dict[str, Floats]:
    """The face units, with the eyeballs at rest and blinks that just close the lids."""
    units_mm = {name: source.face_unit_mm(name).copy() for name in source.face_unit_names()}
    eyes = np.union1d(source.group("helper-l-eye"), source.group("helper-r-eye"))
    for offsets_mm in units_mm.values():
        offsets_mm[eyes] = 0

    def opening_mm(vectors_mm: Floats) -> float:
        heights_mm = landmarks.on(vectors_mm)[:, 1]
        return float(heights_mm[[46, 47]].mean() - heights_mm[[43, 44]].mean())

    # As published, a blink pulls the upper lid 4 mm past the lower.
    closing = -(opening_mm(neutral_mm) + _LID_OVERLAP_MM) / opening_mm(units_mm["eyeBlinkLeft"])
    for name in ("eyeBlinkLeft", "eyeBlinkRight"):
        units_mm[name] *= closing
    return units_mm


def _with_closed_lips(source: MakeHuman, person_mm: Floats, landmarks: Anchors) -> Floats:
    """Many targets part the lips by a millimetre, which shows a line of teeth."""
    closing_mm = source.symmetric(source.face_unit_mm("mouthClose"))
    gap_mm, change_mm = (np.diff(landmarks.on(vectors_mm)[[63, 65], 1])[0] for vectors_mm in (person_mm, closing_mm))
    return person_mm - gap_mm / change_mm * closing_mm


def _person_mm(source: MakeHuman, origins: Floats, male: float, ages: dict[str, float], weight: float) -> Floats:
    """The body for shares of each origin, sex and age; `weight` runs from -1 (thin) to 1."""
    person_mm = source.vertices_mm.copy()
    build = "maxweight" if weight > 0 else "minweight"
    for (sex, of_sex), (age, of_age) in product({"female": 1 - male, "male": male}.items(), ages.items()):
        shares = {f"{origin}-{sex}-{age}": share for origin, share in zip(_ORIGINS, origins, strict=True)}
        shares[f"universal-{sex}-{age}-averagemuscle-{build}"] = abs(weight)
        for name, share in shares.items():
            person_mm += of_sex * of_age * share * source.target_mm(f"macrodetails/{name}")
    return person_mm
