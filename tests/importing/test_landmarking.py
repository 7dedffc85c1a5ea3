"""Scans that come without landmarks. The starter head's own points are the known answer."""

import re
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image
from scans import Model, heads_in, landmarks_mm, model, rows, write_glb, write_obj, write_ply
from scipy.spatial.transform import Rotation

from mv3dclm import import_heads
from mv3dclm.heads.head import Part
from mv3dclm.heads.library import read_texture
from mv3dclm.importing.formats.reading import read_scan
from mv3dclm.importing.point_files import read_numbers
from mv3dclm.importing.snapping import features_on
from mv3dclm.importing.starter import starter_head
from mv3dclm.importing.turntable import Turntable

TURN = Rotation.random(rng=7).as_matrix()
NEAR_MM = 3.0


def whole(jaw_open=0.0) -> Model:
    """The starter head with its eyes and teeth, whose textures lie side by side in one."""
    head, pictures, corner_uv = starter_head(), [], []
    for number, surface in enumerate(head.surfaces):
        plain = np.full((1, 1, 3), (230, 225, 205) if surface.part == Part.TEETH else (150, 65, 70), np.uint8)
        pixels = read_texture(surface.textures[2])[..., :3] if surface.textures else plain
        pictures.append(np.array(Image.fromarray(pixels).resize((512, 512))))
        uv = surface.corner_uv.clip(0.002, 0.998) if surface.textures else np.full_like(surface.corner_uv, 0.5)
        corner_uv.append((uv + (number, 0)) / (len(head.surfaces), 1))
    vertices = head.vertices_mm + jaw_open * head.expressions_mm["jawOpen"].astype(float)
    triangles = np.concatenate([surface.triangles for surface in head.surfaces])
    return Model(vertices, triangles, np.concatenate(corner_uv), np.hstack(pictures), head.landmarks.on(vertices))


def only(scan: Model, chosen) -> Model:
    return replace(scan, triangles=scan.triangles[chosen], corner_uv=scan.corner_uv[chosen])


def with_shape(scan: Model, shape: trimesh.Trimesh) -> Model:
    return replace(
        scan,
        vertices=np.vstack([scan.vertices, shape.vertices]),
        triangles=np.vstack([scan.triangles, shape.faces + len(scan.vertices)]),
        corner_uv=np.vstack([scan.corner_uv, np.full((len(shape.faces), 3, 2), 0.1)]),
    )


def unlabelled(mesh, **options):
    mesh.with_suffix(".txt").unlink(missing_ok=True)
    return import_heads(mesh, mesh.parent / "library", **options)


def inner_error(mesh, scan: Model, report) -> float:
    assert not report.failures
    found = read_numbers(mesh.parent / f"library/points/{mesh.stem}.pp")
    return np.linalg.norm(found - scan.points, axis=1)[17:].mean()


@pytest.mark.parametrize("jaw_open", [0, 0.6])
def test_a_head_in_metres_any_way_up_is_landmarked(tmp_path, jaw_open):
    scan = whole(jaw_open).moved(TURN, 1 / 1000, 40.0).inside_out()
    report = unlabelled(mesh := write_obj(tmp_path / "a.obj", scan))
    assert 1000 * inner_error(mesh, scan, report) < NEAR_MM
    assert not report.unsure and report.heads[0].record.notes == ("points found by the shipped model",)
    expected_mm = whole(jaw_open).points - whole(jaw_open).points.mean(axis=0)
    upright_mm = landmarks_mm(heads_in(tmp_path / "library")["a"])
    assert np.linalg.norm(upright_mm - expected_mm, axis=1)[17:].mean() < 2 * NEAR_MM


def test_points_that_fall_into_a_hole_are_named(tmp_path):
    scan = whole()
    from_nose_tip_mm = np.linalg.norm(scan.vertices[scan.triangles] - scan.points[30], axis=2).min(axis=1)
    report = unlabelled(write_obj(tmp_path / "a.obj", only(scan, from_nose_tip_mm > 8)))
    (doubt,) = report.heads[0].record.doubts
    assert report.unsure and re.fullmatch(r"the views disagree on iBUG points (29|30|29, 30)", doubt)


def test_a_dense_mask_with_vertex_colours_and_a_stray_speck(tmp_path):
    scan = whole().subdivided()
    scan = only(scan, scan.vertices[scan.triangles, 2].max(axis=1) < 68).subdivided()
    scan = with_shape(scan, trimesh.creation.box((5, 5, 5)).apply_translation((9000, 0, 0))).moved(TURN.T, 0.1)
    mesh = write_ply(tmp_path / "a.ply", scan)
    assert 10 * inner_error(mesh, scan, unlabelled(mesh)) < NEAR_MM


def test_a_bare_head_of_mixed_winding(tmp_path):
    scan = whole().moved(TURN)
    flip = np.random.default_rng(0).random((len(scan.triangles), 1)) < 0.5
    faces = np.where(flip, scan.triangles[:, ::-1], scan.triangles) + 1
    (mesh := tmp_path / "a.obj").write_text(rows("v ", scan.vertices) + rows("f ", faces))
    assert inner_error(mesh, scan, unlabelled(mesh)) < NEAR_MM


def test_a_head_on_a_whole_body(tmp_path):
    body = trimesh.creation.box((500, 1500, 250)).apply_translation((0, 900, 100)).subdivide_to_size(40)
    scan = with_shape(whole(), body).moved(TURN)
    mesh = write_obj(tmp_path / "a.obj", scan)
    assert inner_error(mesh, scan, unlabelled(mesh)) < NEAR_MM


def test_the_search_turns_a_head_upright_for_an_own_scheme(tmp_path):
    (scheme := tmp_path / "five.toml").write_text('name = "five"\ncount = 5\n')
    own = whole().points[[19, 24, 30, 48, 54]]
    mesh = write_obj(tmp_path / "a.obj", replace(whole(), points=own).moved(TURN))
    assert not import_heads(mesh, tmp_path / "library", scheme=scheme).failures
    upright_mm = landmarks_mm(heads_in(tmp_path / "library")["a"])
    assert_allclose(upright_mm - upright_mm.mean(axis=0), own - own.mean(axis=0), atol=NEAR_MM)


def test_lips_that_touch_keep_to_their_own_morphs(tmp_path):
    head, scan = starter_head(), whole()
    placed = read_scan(write_glb(tmp_path / "a.glb", scan, {"jawOpen": head.expressions_mm["jawOpen"]}))
    expected_mm = head.landmarks.on(head.expressions_mm["jawOpen"])[60:]
    for down_mm in (-1.5, 1.5):  # Both edges are seen on one lip.
        anchors = features_on(placed, scan.points + (0, down_mm, 0))
        inner = [1, 2, 3, 5, 6, 7]
        assert_allclose(anchors.on(placed.morphs["jawOpen"])[60:][inner], expected_mm[inner], atol=NEAR_MM)


def test_what_has_no_face_is_refused(tmp_path):
    scan, corners = whole(), np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]])
    photograph = Turntable.of(read_scan(write_obj(tmp_path / "a.obj", scan))).view(np.eye(3), 256).picture
    halves = np.array([[0, 1, 2], [0, 2, 3]])
    poster = Model(300 * np.pad(corners, ((0, 0), (0, 1))), halves, corners[halves], photograph, scan.points)
    back = only(model(), model().vertices[model().triangles, 2].min(axis=1) > 70)
    ball = with_shape(only(scan, []), trimesh.creation.icosphere(3, 100))
    for name, each in {"poster": poster, "back": back, "ball": ball}.items():
        (failure,) = unlabelled(write_obj(tmp_path / f"{name}.obj", each)).failures
        assert f"{name}.obj: no face was found" in str(failure) and f"{name}_ibug68.txt" in str(failure)
