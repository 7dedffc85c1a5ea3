"""Practice scans for docs/tutorial.md: people made from the starter head, with no landmarks and any way up."""

import argparse
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from mv3dclm.geometry.arrays import Floats
from mv3dclm.heads.head import Part, Surface
from mv3dclm.heads.library import read_texture
from mv3dclm.importing.starter import starter_head
from mv3dclm.synth.rig import Split

_PEOPLE = ("ada", "ben", "cleo", "dev", "eva", "femi")
_EXPRESSIONS = {"neutral": {}, "smile": {"mouthSmileLeft": 0.8, "mouthSmileRight": 0.8, "jawOpen": 0.25}}
_FLAT_COLOURS = {Part.TEETH: (230, 225, 205), Part.MOUTH: (150, 65, 70)}


def _mesh(surface: Surface, vertices_m: Floats, person: int) -> trimesh.Trimesh:
    split = Split.of(surface)
    if surface.textures:
        picture = Image.fromarray(read_texture(surface.textures[2 * person % len(surface.textures)])[..., :3])
    else:
        picture = Image.new("RGB", (4, 4), _FLAT_COLOURS[surface.part])
    material = trimesh.visual.material.PBRMaterial(name=surface.part.name.lower(), baseColorTexture=picture)
    visual = trimesh.visual.TextureVisuals(split.uv, material)
    return trimesh.Trimesh(vertices_m[split.source], split.triangles, visual=visual, process=False)


def write_scans(folder: Path) -> None:
    head, rng = starter_head(), np.random.default_rng(0)
    for number, person in enumerate(_PEOPLE):
        (folder / person).mkdir(parents=True, exist_ok=True)
        neutral_mm = head.vertices_mm + np.tensordot(rng.normal(size=len(head.identity_mm)), head.identity_mm, 1)
        for expression, units in _EXPRESSIONS.items():
            vertices_mm = neutral_mm + sum(weight * head.expressions_mm[unit] for unit, weight in units.items())
            vertices_m = Rotation.random(rng=rng).apply(vertices_mm / 1000)
            scene = trimesh.Scene([_mesh(surface, vertices_m, number) for surface in head.surfaces])
            scene.export(folder / person / f"{expression}.glb")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_scans(parser.parse_args().folder)
