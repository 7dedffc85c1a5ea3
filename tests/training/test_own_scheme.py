"""A scheme of the user's own, from a scan to a tracked video."""

import csv

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import mv3dclm
from mv3dclm.geometry.pose import angle_between_deg
from mv3dclm.heads.library import read_texture
from mv3dclm.importing.scan import texels
from mv3dclm.importing.starter import starter_head
from mv3dclm.training.borrowed_networks import output_map
from mv3dclm.training.recipe import BankRecipe, Recipe, TemplateRecipe
from mv3dclm.training.stages import Stage

# All in the upper face, so that their middle is far from the shipped points'. The last is no iBUG point.
CHOSEN = [36, 39, 42, 45, 30, 31, 35, 19, 24]
FOREHEAD_MM = (0, -75, -15)
SCHEME = "name = 'ten'\ncount = 10\nmirror = [3, 2, 1, 0, 4, 6, 5, 8, 7, 9]\n[ibug]\n0 = 36\n3 = 45\n4 = 30\n"
STILLS = "count = 240\ncamera = { size_px = [128, 128], field_mm = [240, 280] }\n"
TURN = """count = 20
seed = 1
camera = { size_px = [160, 160] }
props = { glasses = 0, hat = 0, mask = 0, occluder = 0, hair = 0 }
sequence = { frames = 20, yaw_deg = [-10, 50] }
"""
TINY = Recipe(
    start_crops=320,
    detector_scenes=64,
    banks={"default": BankRecipe(objective="softmax", neurons=8, shared_faces=640, own_faces=64)},
    calibration_fits=120,
    templates=TemplateRecipe(faces=20, modes=4),
)
BRIEF = Recipe(
    start_crops=640,
    detector_scenes=64,
    banks={"default": BankRecipe(objective="softmax", neurons=8, shared_faces=32, own_faces=32)},
    calibration_fits=20,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, head = tmp_path_factory.mktemp("own"), starter_head()
    colours, triangles = np.ones((len(head.vertices_mm), 3)), np.concatenate([s.triangles for s in head.surfaces])
    for surface in head.surfaces:
        if surface.textures:
            texture = read_texture(surface.textures[2])[..., :3]
            colours[surface.triangles.ravel()] = texels(texture, surface.corner_uv.reshape(-1, 2))
    trimesh.Trimesh(head.vertices_mm, triangles, vertex_colors=colours, process=False).export(folder / "ada.ply")
    forehead_mm = head.vertices_mm[np.linalg.norm(head.vertices_mm - FOREHEAD_MM, axis=1).argmin()]
    np.savetxt(folder / "ada.txt", [*head.landmarks.on(head.vertices_mm)[CHOSEN], forehead_mm])
    for name, text in {"scheme": SCHEME, "stills": STILLS, "turn": TURN}.items():
        (folder / f"{name}.toml").write_text(text)
    assert not mv3dclm.import_heads(folder / "ada.ply", folder / "heads", scheme=folder / "scheme.toml").failures
    for name in ("stills", "turn"):
        mv3dclm.render(folder / f"{name}.toml", folder / name, heads=folder / "heads")
    return folder


def test_one_scan_gives_a_model_that_tracks_its_points(folder):
    model = mv3dclm.train(folder / "stills", folder / "ten.mv3dclm", recipe=TINY)
    assert model.origin["networks"] == "shipped"
    truth = mv3dclm.RenderedSet(folder / "turn")
    results = list(mv3dclm.track(next(folder.glob("turn/videos/*.mp4")), model=folder / "ten.mv3dclm"))
    for result, sample in zip(results, truth, strict=True):
        (face,), labels = result.faces, sample.labels
        mm_per_px = labels.translation_mm[2] / labels.focal_px[0]
        assert np.linalg.norm(face.points - labels.points_px, axis=1).mean() * mm_per_px < 4
        assert angle_between_deg(face.pose.rotation, labels.rotation) < 12


def test_a_stopped_run_goes_on_and_keeps_the_earlier_model_meanwhile(folder, monkeypatch):
    output, work, ran = folder / "again.mv3dclm", folder / "again.mv3dclm.training", []
    output.write_text("an earlier model")

    def stop_at_the_fourth(stage, run=Stage.run):
        ran.append(stage.path)
        if len(ran) == 4:
            raise KeyboardInterrupt
        run(stage)

    monkeypatch.setattr(Stage, "run", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        mv3dclm.train(folder / "stills", output, recipe=BRIEF)
    assert output.read_text() == "an earlier model" and work.exists()
    mv3dclm.train(folder / "stills", output, recipe=BRIEF)
    assert len(ran) == len(set(ran)) + 1 and not work.exists()
    assert mv3dclm.load_model(output).scheme.count == 10


def test_new_networks_can_be_asked_for(folder):
    model = mv3dclm.train(folder / "stills", folder / "new.mv3dclm", recipe=BRIEF, keep_networks=False)
    assert model.origin["networks"] == "own" and len(model.networks.start[-1].biases) == 7 + 4 * 10


def test_exports_hold_the_scheme_s_points(folder):
    mv3dclm.export(folder / "turn", folder / "csv", format="csv")
    with (folder / "csv/truth.csv").open(newline="") as file:
        row = next(csv.DictReader(file))
    points_px = [[float(row[f"{axis}_{n}"]) for axis in "xy"] for n in range(10)]
    assert_allclose(points_px, mv3dclm.RenderedSet(folder / "turn")[0].labels.points_px, atol=0.01)
    assert "x_10" not in row


def test_the_map_recovers_planted_points_and_errors():
    rng, looks = np.random.default_rng(0), 4000
    places_mm, turns = rng.normal(0, 20, (looks, 5, 2)), rng.normal(0, 1, (looks, 6))
    outputs = np.hstack([np.full((looks, 1), 3), turns, places_mm.reshape(looks, -1), np.zeros((looks, 10))])
    exact_mm = np.array([[0, 1, 0, 0, 0], [0.5, 0, 0, 0.5, 0]]) @ places_mm
    matrix, offsets = output_map(outputs, turns + 0.1, exact_mm + rng.laplace(0, (1, 2), exact_mm.shape))
    mapped = outputs @ matrix + offsets
    assert_allclose(mapped[:, :7], np.column_stack([outputs[:, 0], turns + 0.1]), atol=1e-6)
    assert np.abs(mapped[:, 7:11] - exact_mm.reshape(looks, -1)).mean() < 0.2
    assert_allclose(np.exp(mapped[0, 11:]), [1, 2, 1, 2], rtol=0.06)
