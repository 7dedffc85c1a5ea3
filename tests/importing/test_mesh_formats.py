"""The mesh readers keep the file's order, and refuse in one line what they cannot read."""

import base64
import json
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scans import Glb, ply_bytes, rows

from mv3dclm.errors import InputError
from mv3dclm.heads.head import Part
from mv3dclm.importing.formats.reading import read_scan
from mv3dclm.importing.scan import UNDRAWN, texels

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\n"
CORNER = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_scan(tmp_path / name)


def random_mesh(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(6, 400)
    polygons = [rng.choice(count, rng.integers(3, 7), replace=False).tolist() for _ in range(rng.integers(1, 40))]
    fans = [[each[0], each[n], each[n + 1]] for each in polygons for n in range(1, len(each) - 1)]
    return rng, rng.normal(0, 10.0 ** rng.integers(-3, 4), (count, 3)), polygons, np.array(fans)


def one_mesh(glb, **primitive):
    glb.document["meshes"] = [{"primitives": [{"attributes": {"POSITION": glb.array(CORNER)}, "mode": 5} | primitive]}]
    return glb


@pytest.mark.parametrize("seed", range(25))
def test_obj_in_any_spelling(tmp_path, seed):
    rng, vertices, polygons, fans = random_mesh(seed)
    uv, form = rng.random((len(vertices), 2)), rng.choice(["{}", "{}/{}", "{}//1", "{}/{}/1"])

    def corner(vertex):
        back = len(vertices) + 1 if rng.random() < 0.5 else 0
        return form.format(vertex + 1 - back, len(uv) - vertex - back)

    faces = "".join(f"  f {' '.join(map(corner, each))}{rng.choice(['', ' ', ' # a face'])}\n" for each in polygons)
    text = "# a scan\n" + rows("v ", vertices) + "vn 0 0 1\n" + rows("vt ", uv[::-1]) + "g head\n" + faces.rstrip("\n")
    text = text.replace(" ", rng.choice([" ", "\t", "  "])).replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    scan = read(tmp_path, "a.OBJ", rng.choice(["", "\ufeff"]) + text)
    assert_array_equal(scan.vertices, vertices)
    assert_array_equal(scan.triangles, fans)
    assert_allclose(scan.corner_uv, uv[fans] * ("{}/{}" in form), atol=1e-6)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("seed", range(8))
def test_ply_with_mixed_polygons(tmp_path, seed, encoding):
    rng, vertices, polygons, fans = random_mesh(seed)
    colours = rng.integers(0, 256, vertices.shape)
    scan = read(tmp_path, "a.ply", ply_bytes(vertices, polygons, colours, encoding))
    assert_array_equal(scan.vertices, vertices)
    assert_array_equal(scan.triangles, fans)
    assert_allclose(scan.colours, colours / 255)


@pytest.mark.parametrize("seed", range(8))
def test_glb_under_nested_nodes(tmp_path, seed):
    rng, vertices, _, fans = random_mesh(seed)
    glb, offsets, shift = Glb(), rng.normal(size=vertices.shape), rng.normal(size=3)
    attributes, targets = {"POSITION": glb.array(vertices, padding=seed % 3)}, [{"POSITION": glb.array(offsets)}]
    indices = [glb.array(half.reshape(-1, 1), "<u2") for half in (fans, fans[:1])]
    primitives = [{"attributes": attributes, "indices": each, "targets": targets} for each in indices]
    glb.document["meshes"] = [{"primitives": primitives, "extras": {"targetNames": ["smile"]}}]
    quarter_turn = [0, 0, 0.5**0.5, 0.5**0.5]
    parent = {"children": [1], "matrix": [*np.eye(4)[:3].ravel(), *shift, 1]}
    glb.document["nodes"] = [parent, {"mesh": 0, "rotation": quarter_turn, "scale": [2, 3, 4]}, {"mesh": 0}]
    glb.document["scenes"] = [{"nodes": [0]}]
    scan, matrix = read(tmp_path, "a.glb", glb.bytes()), np.array([[0, 2, 0], [-3, 0, 0], [0, 0, 4]])
    assert_allclose(scan.vertices, vertices.astype("f4") @ matrix + shift, rtol=1e-6, atol=1e-6)
    assert_allclose(scan.morphs["smile"], offsets @ matrix, atol=1e-5)
    assert_array_equal(scan.triangles, np.vstack([fans, fans[:1]]))


@pytest.mark.parametrize("kind", ["obj", "ply", "text.ply", "glb"])
def test_damage_gives_a_sound_mesh_or_one_line(tmp_path, kind):
    rng, vertices, polygons, fans = random_mesh(3)
    whole = {
        "obj": (rows("v ", vertices.round(2)) + rows("f ", fans + 1)).encode(),
        "ply": ply_bytes(vertices, polygons, np.ones(vertices.shape, int)),
        "text.ply": ply_bytes(vertices.round(2), polygons, np.ones(vertices.shape, int), "ascii"),
        "glb": one_mesh(Glb()).bytes(),
    }[kind]
    refusals = 0
    for _ in range(250):
        data = np.frombuffer(whole, np.uint8)[: rng.choice([len(whole), rng.integers(1, len(whole))])].copy()
        data[(rng.random(2) ** 3 * len(data)).astype(int)] = rng.choice([*b"0189-. \nx\xff\0"], 2)
        try:
            scan = read(tmp_path, f"a.{kind}", data.tobytes())
            assert np.isfinite(scan.vertices[scan.triangles[scan.material != UNDRAWN]]).all()
        except InputError as error:
            assert f"a.{kind}" in str(error) and "\n" not in str(error)
            refusals += 1
    assert refusals > 50


def test_gltf_with_sparse_targets_a_skin_and_an_embedded_buffer(tmp_path):
    glb = one_mesh(Glb())
    sparse = {
        "count": 1,
        "indices": {"bufferView": glb.view(bytes([2])), "componentType": 5121},
        "values": {"bufferView": glb.view(np.array([0, 0, 7], "<f4").tobytes())},
    }
    glb.document["accessors"].append({"count": 4, "type": "VEC3", "componentType": 5126, "sparse": sparse})
    primitive = glb.document["meshes"][0]["primitives"][0]
    primitive["targets"] = [{"POSITION": 1}]
    primitive["attributes"]["JOINTS_0"] = glb.array(np.zeros((4, 4)), "u1")
    primitive["attributes"]["WEIGHTS_0"] = glb.array([[255, 0, 0, 0]] * 4, "u1", normalized=True)
    glb.document["nodes"] = [{"mesh": 0, "skin": 0, "translation": [9, 9, 9]}, {"translation": [0, 0, 5]}]
    glb.document["skins"] = [{"joints": [1], "inverseBindMatrices": glb.array(np.diag([2, 2, 2, 1]).reshape(1, 16))}]
    buffers = [{"uri": "data:application/octet-stream;base64," + base64.b64encode(glb.data).decode()}]
    scan = read(tmp_path, "a.gltf", json.dumps(glb.document | {"buffers": buffers}))
    assert_allclose(scan.vertices, 2 * CORNER + (0, 0, 5))
    assert_allclose(scan.morphs["target0"][:, 2], [0, 0, 14, 0])
    assert scan.triangles.tolist() == [[0, 1, 2], [1, 3, 2]]


def test_gltf_textures_run_downwards_and_their_holes_are_not_drawn(tmp_path):
    glb, texture = Glb(), np.zeros((8, 8, 4), np.uint8)
    texture[:4] = 255, 0, 0, 255
    one_mesh(glb, material=glb.material(texture, alphaMode="MASK"))
    glb.document["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"] = glb.array(CORNER[:, :2])
    scan = read(tmp_path, "a.glb", glb.bytes())
    assert scan.material.tolist() == [0, UNDRAWN]
    assert_allclose(texels(scan.looks[0].texture, scan.corner_uv[:1].mean(axis=1)), [[1, 0, 0]])


def test_obj_materials(tmp_path):
    Image.new("RGB", (4, 4), (1, 2, 3)).save(tmp_path / "my skin.tga")
    (tmp_path / "m.mtl").write_text("newmtl face\n\tmap_Kd -s 1 1 1 -clamp on my skin.tga\nnewmtl Teeth\nKd 1 1 0\n")
    faces = "usemtl Teeth\nf 1 2 3\nusemtl face\nf 1/1 2/2 3/3 4/1\n"
    scan = read(tmp_path, "a.obj", f"mtllib m.mtl\n{SQUARE}{faces}")
    looks = [(scan.looks[n].part, scan.looks[n].texture[0, 0].tolist()) for n in scan.material]
    assert looks == [(Part.TEETH, [255, 255, 0]), (Part.SKIN, [1, 2, 3]), (Part.SKIN, [1, 2, 3])]


def test_meshlab_ply_with_two_textures(tmp_path):
    for name, grey in (("a", 10), ("b", 20)):
        Image.new("L", (4, 4), grey).save(tmp_path / f"{name}.png")
    header = (
        "ply\nformat ascii 1.0\ncomment TextureFile a.png\ncomment TextureFile b.png\nelement vertex 4\n"
        "property float x\nproperty float y\nproperty float z\nelement face 2\nproperty list uchar int vertex_indices\n"
        "property list uchar float texcoord\nproperty int texnumber\nend_header\n"
    )
    scan = read(tmp_path, "m.ply", header + rows("", CORNER) + "3 0 1 2 6 0 0 1 0 0 1 1\n3 1 3 2 6 1 0 1 1 0 .5 0\n")
    assert [scan.looks[n].texture[0, 0, 0] for n in scan.material] == [20, 10]
    assert scan.corner_uv[1].tolist() == [[1, 0], [1, 1], [0, 0.5]]


@pytest.mark.parametrize(
    ("written", "lies_at"),
    [(r"C:\Users\Zoë\scans\skin.png", "skin.png"), ("/home/zoe/SKIN.PNG", "skin.png"), ("../x/肌.png", "maps/肌.png")],
)
def test_m4_a_texture_named_by_a_path_on_another_computer(tmp_path, written, lies_at):
    (tmp_path / "m.mtl").write_text(f"newmtl face\nmap_Kd {written}\n", "utf-8")
    text = f"mtllib D:\\work\\m.mtl\n{SQUARE}usemtl face\nf 1/1 2/2 3/3\n"
    with pytest.raises(InputError, match="is missing") as refusal:
        read(tmp_path, "a.obj", text)
    assert written in str(refusal.value)
    with suppress(FileExistsError):
        (tmp_path / lies_at).parent.mkdir()
    Image.new("RGB", (4, 4), (9, 8, 7)).save(tmp_path / lies_at)
    assert read(tmp_path, "a.obj", text).surfaces()[0].textures[0][0, 0].tolist() == [9, 8, 7]


def test_m4_a_missing_material_file(tmp_path):
    text = f"mtllib gone.mtl\n{SQUARE}usemtl face\nf 1/1 2/2 3/3\n"
    with pytest.raises(InputError, match=r"gone\.mtl is missing"):
        read(tmp_path, "a.obj", text)
    Image.new("RGB", (4, 4), (9, 8, 7)).save(tmp_path / "a.png")
    assert read(tmp_path, "a.obj", text).surfaces()[0].textures[0][0, 0].tolist() == [9, 8, 7]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", "", "empty"),
        ("a.obj", SQUARE, "point cloud"),
        ("a.obj", SQUARE + "f 1 2 5\n", "not among the 4"),
        ("a.obj", SQUARE + "f 1 2 3\nf 1 2", "line 9"),
        ("a.obj", "v 0 0 0\nv 1,5 0 0\nv 0 1 0\nf 1 2 3", "3 numbers"),
        ("a.stl", "solid", "not a mesh format"),
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex 900000000\nend_header\n", "past the limit of 30,000,000"),
        ("a.ply", ply_bytes(CORNER, [[0, 1, 2]], CORNER)[:-3], "cut short"),
        ("a.gltf", '{"asset": {"version": "2.0"}, "extensionsRequired": ["KHR_draco_mesh_compression"]}', "compressed"),
        ("a.gltf", '{"asset": {"version": "2.0"}, "buffers": [{"uri": "a%20b.bin"}]}', "a b.bin is missing"),
        ("a.gltf", '{"asset":{"version":"2.0"},"nodes":[{"children":[0]}],"scenes":[{"nodes":[0]}]}', "ancestor"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, content)


def test_a_texture_past_the_limit_is_refused(tmp_path):
    Image.new("L", (16_385, 1)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png: 16,385 pixels a side is past the limit"):
        read(tmp_path, "a.obj", SQUARE + "f 1/1 2/2 3/3\n")
