"""From files to a library, and on to rendered labels."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scans import heads_in, landmarks_mm, model, rows, write_glb, write_obj, write_ply, write_points
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from mv3dclm import InputError, import_heads, render
from mv3dclm.cli.app import app
from mv3dclm.files import shipped
from mv3dclm.geometry.pose import angle_between_deg, rotation_about
from mv3dclm.heads.head import Part
from mv3dclm.heads.library import Library
from mv3dclm.importing.formats.reading import read_scan
from mv3dclm.importing.point_files import read_numbers
from mv3dclm.importing.preview import preview
from mv3dclm.importing.scan import area_normals
from mv3dclm.importing.starter import starter_head
from mv3dclm.importing.turntable import Turntable

TRUE_MM = model().points - model().points.mean(axis=0)
SNAP_MM = 0.15  # Some of the starter head's jaw points lie this far from its triangles.
Y_UP = np.diag([1.0, -1, -1])
Z_UP = rotation_about(0, np.pi / 2) @ Y_UP
SEVEN = [36, 45, 30, 19, 2, 8, 14]
SEVEN_SCHEME = 'name = "seven"\ncount = 7\noutline = [4, 5, 6]\n[ibug]\n0 = 36\n1 = 45\n5 = 8\n2 = 30\n'


def imported(mesh, **options):
    report = import_heads(mesh, library := mesh.parent / f"library_{mesh.stem}", **options)
    assert not report.failures
    return next(iter(heads_in(library).values())), report.heads[0].record


def rendered(library):
    (job := library / "job.toml").write_text("count = 2\n[camera]\nsize_px = [96, 96]\n")
    return list(render(job, library / "set", heads=library))


def front(head):
    view = Turntable(head.vertices_mm, head.surfaces, head.colours).view(np.eye(3), 128, np.zeros(3), 130)
    return view.picture.astype(float)


def outward_share(head):
    """Of the triangles of the cheeks, the nose and the chin."""
    triangles = np.concatenate([surface.triangles for surface in head.surfaces])
    centres_mm, normals = head.vertices_mm[triangles].mean(axis=1), area_normals(head.vertices_mm, triangles)
    chosen = (centres_mm[:, 2] < 20) & (np.abs(centres_mm[:, 1] + 10) < 12)
    return (normals[chosen, 2] < 0).mean()


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    head, record = imported(write_obj(folder / "a.obj", model().moved(Y_UP)))
    assert not record.doubts
    return head, rendered(folder / "library_a")


@pytest.mark.parametrize(("unit_mm", "write", "name"), [(10, write_ply, "a.ply"), (1000, write_glb, "a.glb")])
def test_m1_each_unit_gives_the_same_labels(tmp_path, reference, unit_mm, write, name):
    imported(write(tmp_path / name, model().moved(Y_UP, 1 / unit_mm, 3.0)))
    for sample, expected in zip(rendered(tmp_path / "library_a"), reference[1], strict=True):
        assert_allclose(sample.labels.points_px, expected.labels.points_px, atol=0.1)


def test_m1_true_sizes_stay_and_odd_ones_are_told(tmp_path):
    head, _ = imported(write_ply(tmp_path / "child.ply", model().moved(scale=0.8 / 25.4)))
    assert_allclose(landmarks_mm(head), 0.8 * TRUE_MM, atol=SNAP_MM)
    head, record = imported(odd := write_ply(tmp_path / "odd.ply", model().moved(scale=1 / 200)))
    assert_allclose(landmarks_mm(head), TRUE_MM, atol=SNAP_MM)
    assert "--unit-mm 200" in record.notes[1]
    assert "the face is 0.7" in str(import_heads(odd, tmp_path / "other", unit_mm=1).failures[0])


@pytest.mark.parametrize("rotation", [Z_UP, Rotation.random(rng=4).as_matrix()])
def test_m2_any_way_up_gives_the_same_pose(tmp_path, reference, rotation):
    head, _ = imported(write_obj(tmp_path / "a.obj", model().moved(rotation, shift=1e5).inside_out()))
    assert_allclose(landmarks_mm(head), TRUE_MM, atol=SNAP_MM)  # The starter head faces the camera.
    assert outward_share(head) > 0.9
    for sample, expected in zip(rendered(tmp_path / "library_a"), reference[1], strict=True):
        assert angle_between_deg(sample.labels.rotation, expected.labels.rotation) < 0.1
        assert_allclose(sample.labels.points_px, expected.labels.points_px, atol=0.1)
    assert np.abs(front(head) - front(reference[0])).mean() < 0.5


@pytest.mark.parametrize(("form", "first_index"), [("vertex", 0), ("vertex", 1), ("triangle", 0), ("corners", 0)])
def test_m3_indices_follow_the_order_of_the_file(tmp_path, form, first_index):
    rng, scan = np.random.default_rng(0), model()
    # Every position occurs twice, in a shuffled order, and triangles use either copy.
    order = rng.permutation(2 * len(scan.vertices))
    triangles = np.argsort(order)[scan.triangles + len(scan.vertices) * rng.integers(2, size=scan.triangles.shape)]
    scan = replace(scan, vertices=np.tile(scan.vertices, (2, 1))[order], triangles=triangles)
    chosen = np.linalg.norm(scan.vertices[triangles].mean(axis=1) - scan.points[:, None], axis=2).argmin(axis=1)
    weights = np.tile([1.0, 0, 0], (68, 1)) if form == "vertex" else rng.dirichlet((1, 1, 1), 68)
    tables = {"vertex": [triangles[chosen, 0] + first_index], "triangle": [chosen, weights]}
    table = np.column_stack(tables.get(form, [triangles[chosen], weights]))
    head, _ = imported(write_obj(tmp_path / "a.obj", replace(scan, points=table)), first_index=first_index)
    expected = np.vecmat(weights, scan.vertices[triangles[chosen]])
    assert_array_equal(read_numbers(tmp_path / "library_a/points/a.pp").round(9), expected.round(9))
    assert_allclose(*(np.linalg.norm(p - p[:, None], axis=2) for p in (landmarks_mm(head), expected)), atol=1e-3)
    assert len(head.vertices_mm) == len(np.unique(model().triangles))


def test_mixed_winding_and_holes_are_mended(tmp_path):
    scan, flip = model(), np.random.default_rng(0).random((len(model().triangles), 1)) < 0.6
    vertices = np.where(scan.vertices[:, 1:2] > 110, np.nan, scan.vertices)
    scan = replace(scan, vertices=vertices, triangles=np.where(flip, scan.triangles[:, ::-1], scan.triangles))
    head, _ = imported(write_ply(tmp_path / "a.ply", scan))
    assert outward_share(head) > 0.9 and np.isfinite(head.vertices_mm).all()


def test_reduction_keeps_points_texture_and_morphs(tmp_path, reference):
    scan = model().subdivided()
    lift_mm = np.where(scan.vertices[:, 1:2] < -70, [0, -3.0, 0], 0)
    head, _ = imported(write_glb(tmp_path / "a.glb", scan, {"surprise": lift_mm}, materials=3), max_triangles=6000)
    assert 5900 < sum(len(surface.triangles) for surface in head.surfaces) <= 6000
    assert_allclose(landmarks_mm(head), TRUE_MM, atol=SNAP_MM)
    assert np.abs(front(head) - front(reference[0])).mean() < 2
    assert outward_share(head) > 0.9
    assert set(head.expressions_mm["surprise"][head.vertices_mm[:, 1] < -71, 1]) == {-3}


def test_morph_targets_become_expressions(tmp_path):
    units = starter_head().expressions_mm
    morphs = {"blendShape1.JawOpen": units["jawOpen"], "eyeBlink_L": units["eyeBlinkLeft"], "Sad": units["browInnerUp"]}
    morphs = {name: offsets @ Z_UP.T / 1000 for name, offsets in morphs.items()}
    head, _ = imported(write_glb(tmp_path / "a.glb", model().moved(Z_UP, 1 / 1000), morphs, materials=2))
    assert list(head.expressions_mm) == ["jawOpen", "eyeBlinkLeft", "Sad"]
    expected_mm = starter_head().landmarks.on(units["jawOpen"])
    assert_allclose(head.landmarks.on(head.expressions_mm["jawOpen"]), expected_mm, atol=0.25)


def test_a_mask_without_colours_gets_a_skull_and_skins(tmp_path):
    scan, mesh = model(), tmp_path / "a.obj"
    mask = scan.triangles[scan.vertices[scan.triangles, 2].max(axis=1) < 68]
    write_points(mesh, scan.points).write_text(rows("v ", scan.vertices) + rows("f ", mask[:, ::-1] + 1))
    head, record = imported(mesh)
    assert head.vertices_mm[:, 2].max() > 150 and "no texture" in record.doubts[0]
    assert_allclose(landmarks_mm(head), TRUE_MM, atol=SNAP_MM)
    assert len(head.surfaces) == 1 and len(head.surfaces[0].textures) > 1 and outward_share(head) > 0.9
    red, green, blue = preview(head, is_bare=True)[330, 700].astype(float)  # A cheek, in plain clay.
    assert_allclose((green / red, blue / red), (0.7 / 0.8, 0.62 / 0.8), atol=0.04)
    assert imported(mesh, complete=False)[0].vertices_mm[:, 2].max() < 70


def test_an_own_scheme_renders_with_its_points(tmp_path):
    (scheme := tmp_path / "seven.toml").write_text(SEVEN_SCHEME)
    mesh = write_ply(tmp_path / "a.ply", replace(model(), points=model().points[SEVEN]).moved(Z_UP, 0.1))
    head, _ = imported(mesh, scheme=scheme)
    assert_allclose(landmarks_mm(head), TRUE_MM[SEVEN], atol=SNAP_MM)
    assert_allclose(head.features.on(head.vertices_mm), TRUE_MM, atol=SNAP_MM)
    labels = rendered(tmp_path / "library_a")[0].labels
    assert labels.points_px.shape == (7, 2) and labels.tracks_head_mm.shape == (3, 8, 3)
    with pytest.raises(InputError, match="another scheme"):
        import_heads(mesh, tmp_path / "library_a")
    scheme.write_text(SEVEN_SCHEME.replace("0 = 36\n1 = 45", "0 = 45\n1 = 36"))
    assert import_heads(mesh, tmp_path / "swapped", scheme=scheme).failures


def test_a_correction_is_used_and_never_overwritten(tmp_path):
    mesh, saved = write_ply(tmp_path / "a.ply", model()), tmp_path / "library_a/points/a.pp"
    imported(mesh)
    x = model().points[30, 0].item()
    saved.write_text(edited := saved.read_text().replace(f'name="30" x="{x}"', 'name="30" x="3"'))
    for _ in range(2):
        head, record = imported(mesh)
        assert landmarks_mm(head)[30, 0] > 2 and saved.read_text() == edited and "a.pp" in record.notes[0]
    saved.write_text(edited[:200])
    assert import_heads(mesh, tmp_path / "library_a").failures and saved.read_text() == edited[:200]


def test_wrong_points_are_doubted_or_refused(tmp_path):
    points, mirror = model().points, list(Library.open(shipped("meshes") / "starter").index.scheme.mirror)
    stray = points + np.outer(np.arange(68) == 30, (0, 0, -25))
    cases = {"a": points[mirror], "b": stray, "c": np.roll(points, 20, axis=0), "d": points + 500, "e": points[:51]}
    for name, each in (cases | {"f": 0 * points, "g": np.full((68, 1), 10**6)}).items():
        write_ply(tmp_path / f"in/{name}.ply", replace(model(), points=each))
    report = import_heads(tmp_path / "in", tmp_path / "library")
    swapped, strayed = (" ".join(head.record.doubts) for head in report.unsure)
    assert "swapped" in swapped and "points 30 " in strayed
    assert_allclose(landmarks_mm(heads_in(tmp_path / "library")["a"]), TRUE_MM, atol=SNAP_MM)
    causes = "do not form a face", "do not lie on", "holds 51 points", "one place", "1000000 is not a vertex"
    for failure, cause in zip(report.failures, causes, strict=True):
        assert cause in str(failure)


def test_a_batch_names_people_survives_bad_scans_and_loses_nothing(tmp_path):
    library = shutil.copytree(shipped("meshes") / "starter", tmp_path / "library")
    before = Library.open(library).index.heads
    for number, name in enumerate(("starter.ply", "Zoë 李/smile.ply", "bob/sad/mesh.ply")):
        write_ply(tmp_path / "in" / name, model().moved(shift=number))
    (tmp_path / "in/broken.glb").write_bytes(b"glTF")
    result = CliRunner().invoke(app, ["import", str(tmp_path / "in"), "-o", str(library), "--workers", "2"])
    assert result.exit_code == 1 and "broken.glb" in result.stderr and "3 imported" in result.stderr
    assert [line.split(":")[0] for line in result.stderr.splitlines() if "a new person" in line] == ["starter-2"]
    heads = Library.open(library).index.heads
    assert heads[:1] == before
    expected = [("starter-2", "starter-2", ""), ("bob_sad_mesh", "bob", "sad"), ("Zoë 李_smile", "Zoë 李", "smile")]
    assert [(each.name, each.person, each.expression) for each in heads[1:]] == expected
    assert {path.stem for path in (library / "previews").iterdir()} == {name for name, _, _ in expected}

    import_heads(tmp_path / "in/bob/sad/mesh.ply", library)
    import_heads((tmp_path / "in").rename(tmp_path / "moved") / "starter.ply", library)
    assert Library.open(library).index.heads == heads
    (tmp_path / "moved/manifest.csv").write_text(
        "file,person,expression\nstarter.ply,eve,calm\nbob/sad/mesh.ply,BOB,sad\ngone.ply,eve,sad\n"
    )
    assert "gone.ply: no such file" in str(import_heads(tmp_path / "moved", library).failures[0])
    assert [(each.person, each.expression) for each in Library.open(library).index.heads][1:3] == [
        ("eve", "calm"),
        ("bob", "sad"),
    ]


def test_a_facekit_folder(tmp_path):
    starter, kit = starter_head(), tmp_path / "kit/FaceXModel"
    kit.mkdir(parents=True)
    triangles = {surface.part: surface.triangles for surface in starter.surfaces}
    left = starter.vertices_mm[triangles[Part.EYE][:, 0], 0] > 0
    groups = {"M_Face": triangles[Part.SKIN], "M_Teeth": triangles[Part.TEETH], "M_GumsTongue": triangles[Part.MOUTH]}
    groups |= {"M_ScleraLeft": triangles[Part.EYE][left], "M_ScleraRight": triangles[Part.EYE][~left]}
    faces = "".join(f"usemtl {name}\n" + rows("f ", each + 1) for name, each in groups.items())
    shapes = {"generic_neutral_mesh": 0, "identity000": starter.identity_mm[0]}
    shapes |= {"jawOpen": starter.expressions_mm["jawOpen"], "eyeBlink_L": starter.expressions_mm["eyeBlinkLeft"]}
    for name, offsets_mm in shapes.items():
        (kit / f"{name}.obj").write_text(rows("v ", (starter.vertices_mm + offsets_mm) @ Y_UP / 10) + faces)
    points = starter.landmarks.vertices[np.arange(68), starter.landmarks.weights.argmax(axis=1)]
    listed = {"expressions": ["jawOpen", "eyeBlink_L"], "idx_to_landmark_verts": points.tolist()}
    (kit / "vertex_indices.json").write_text(json.dumps(listed))
    head, _ = imported(kit.parent)
    assert list(head.expressions_mm) == ["jawOpen", "eyeBlinkLeft"]
    assert_allclose(head.features.on(head.identity_mm[0]), starter.identity_mm[0][points], atol=0.01)
    assert all(surface.textures for surface in head.surfaces if surface.part in (Part.SKIN, Part.EYE))

    (scheme := tmp_path / "seven.toml").write_text(SEVEN_SCHEME)
    (kit / "generic_neutral_mesh_seven.txt").write_text(rows("", points[SEVEN, None]))
    own, _ = imported(kit, scheme=scheme)
    assert_allclose(landmarks_mm(own), own.features.on(own.vertices_mm)[SEVEN], atol=1e-3)
    (kit / "jawOpen.obj").unlink()
    assert "jawOpen.obj: no such file" in str(import_heads(kit, tmp_path / "other").failures[0])


def test_the_turntable_lifts_what_it_projects(tmp_path):
    scan = model().moved(Z_UP, 1 / 1000, 5.0).inside_out()
    view = Turntable.of(read_scan(write_ply(tmp_path / "a.ply", scan))).view(Z_UP.T, 400)
    chosen = scan.points[[19, 24, 28, 30, 57]]
    points_px, visible = view.project(chosen)
    assert visible.all()
    assert_allclose(view.lift(points_px), chosen, atol=0.001)
    assert np.isnan(view.lift(np.array([[1.0, 1], [600, 200]]))).all()
