"""Landmark files, manifests and schemes."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scans import rows

from mv3dclm.errors import InputError
from mv3dclm.importing.corrections import is_corrected, write_points
from mv3dclm.importing.manifest import read_manifest
from mv3dclm.importing.point_files import read_numbers
from mv3dclm.importing.records import entries_for
from mv3dclm.importing.schemes import read_scheme

POINTS = np.random.default_rng(0).normal(0, 50, (68, 3)).round(3)


def written(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize("seed", range(80))
def test_rows_as_people_and_spreadsheets_write_them(tmp_path, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 10.0 ** rng.integers(-2, 4), (rng.integers(4, 90), 3))
    delimiter, quote = rng.choice([" ", "   ", "\t", ",", ", ", ";"]), rng.choice(["", '"'])
    decimal = "." if "," in delimiter else rng.choice([".", ","])
    label, axes = rng.choice(["", "{}", "point{}"]), rng.permutation(3) if rng.random() < 0.5 else None
    table = [] if axes is None else [["id"] * bool(label) + [f"{'XYZ'[axis]}_mm" for axis in axes]]
    for number, point in enumerate(points if axes is None else points[:, axes]):
        table.append([label.format(number + 1)] * bool(label) + [str(v).replace(".", decimal) for v in point.tolist()])
    lines = [delimiter.join(quote + cell + quote for cell in row) for row in table]
    lines.insert(rng.integers(len(lines)), rng.choice(["", "# checked", "  "]))
    lines.insert(0, rng.choice(["", "Landmarks of subject 12", str(len(points))]))
    text = rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n"]).join(lines)
    assert_array_equal(read_numbers(written(tmp_path, "a.txt", text)), points)


@pytest.mark.parametrize(
    "text",
    ["5\n0\n7\n2\n", "vertex,point\n0,1\n5,0\n7,2\n2,3", "5 0 7 2", "[5, 0, 7, 2]", "point,vertex\n1,0\n0,5\n2,7\n3,2"],
)
def test_vertex_lists(tmp_path, text):
    assert read_numbers(written(tmp_path, "a.txt", text)).tolist() == [[5], [0], [7], [2]]


@pytest.mark.parametrize(("version", "jaw", "number"), [(1, "chin", int), (2, "Kinn", str), (3, "chin", float)])
def test_ljson_is_put_in_ibug_order_by_its_labels(tmp_path, version, jaw, number):
    parts = {jaw: (0, 17), "LEye ": (36, 42), "reye": (42, 48), "leyebrow": (17, 22), "nose": (27, 36)}
    parts |= {"reyebrow": (22, 27), "mouth": (48, 68)}
    order = [point for ends in parts.values() for point in range(*ends)]
    labels = [{"label": name, "mask": [number(order.index(n)) for n in range(*ends)]} for name, ends in parts.items()]
    group = {"landmarks": {"points": POINTS[order].tolist()}, "labels": labels}
    old = [{"label": n, "landmarks": [{"point": p} for p in POINTS[a:b].tolist()]} for n, (a, b) in parts.items()]
    document = {1: {"groups": old}, 2: group, 3: {"groups": {"face": group}}}[version] | {"version": version}
    assert_array_equal(read_numbers(written(tmp_path, "a.ljson", json.dumps(document))), POINTS)


def test_numpy_files_are_read_but_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", lmk_face_idx=[4, 9], lmk_b_coords=np.eye(3)[:2])
    assert read_numbers(tmp_path / "a.npz").tolist() == [[4, 1, 0, 0], [9, 0, 1, 0]]
    np.save(tmp_path / "a.npy", np.array({"points": 1}))
    with pytest.raises(InputError, match="pickle"):
        read_numbers(tmp_path / "a.npy")


def test_saved_points_read_back_exactly_and_an_edit_protects_them(tmp_path):
    path = tmp_path / "a.pp"
    write_points(path, POINTS)
    write_points(path, POINTS / 7)
    assert_array_equal(read_numbers(path), POINTS / 7)
    assert not is_corrected(path)
    path.write_text(edited := path.read_text().replace('x="-', 'x="', 1))
    write_points(path, POINTS)
    assert is_corrected(path) and path.read_text() == edited


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "1 2 3\n4 5\n7 8 9\n1 1 1", "line 2"),
        ("a.txt", "1 2 3\n4 five 6\n7 8 9", "line 2: 'five' is not a number"),
        ("a.txt", "1 2 nan\n4 5 6\n7 8 9", "line 1"),
        ("a.txt", "t,a,b,c\n1,n/a,0,1\n7,1,0,0\n9,1,0,0", "line 2: 'n/a'"),
        ("a.csv", "#DIV/0!,2,3\n4,5,6\n7,8,9", "line 1: '#DIV/0!'"),
        ("a.csv", "a,b,c,t\n0.2,0.3,0.5,#N/A\n0,0,1,7\n1,0,0,9", "line 2: '#N/A'"),
        ("a.txt", "just words", "no rows of numbers"),
        ("a.pkl", "x", "pickle"),
        ("a.pp", '<PickedPoints><point x="1" y="1" z="1" active="0"/></PickedPoints>', "0 .from 0. has none"),
        ("a.pp", "<PickedPoints><point", "not a valid"),
        ("a.ljson", '{"landmarks": {"points": [[1, 2], [3, 4]]}}', "points of a picture"),
        ("a.ljson", '{"landmarks": {"points": [[1, 2, 3], [null, null, null]]}}', "1 .from 0. has none"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_numbers(written(tmp_path, name, text))


@pytest.mark.parametrize("suffix", [".txt", ".pp", ".ljson"])
def test_damage_gives_numbers_or_one_line(tmp_path, suffix):
    rng, path = np.random.default_rng(1), tmp_path / f"a{suffix}"
    write_points(tmp_path / "sealed.pp", POINTS[:6])
    whole = {
        ".txt": "x y z\n" + rows("", POINTS[:6]),
        ".pp": (tmp_path / "sealed.pp").read_text(),
        ".ljson": json.dumps({"groups": {"LJSON": {"landmarks": {"points": POINTS[:6].tolist()}, "labels": []}}}),
    }[suffix].encode()
    refusals = 0
    for _ in range(300):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.choice([*b'09-., \n"[]{<e\xff\0'], 2)
        path.write_bytes(data.tobytes())
        try:
            assert np.isfinite(read_numbers(path)).all()
        except InputError as error:
            assert path.name in str(error) and "\n" not in str(error)
            refusals += 1
    assert refusals > 50


@pytest.mark.parametrize("delimiter", ",;\t")
def test_manifest(tmp_path, delimiter):
    text = "\ufeffMy scans\r\nPerson|File|Expression|age\r\n007| a\\b.obj |smile|31\r\n|||\r\nZoë|c.ply||\r\n"
    sources = read_manifest(written(tmp_path, "m.csv", text.replace("|", delimiter)))
    found = [(each.file, each.name, each.person, each.expression) for each in sources]
    assert found == [(tmp_path / "a/b.obj", "a_b", "007", "smile"), (tmp_path / "c.ply", "c", "Zoë", "")]


def test_spellings_of_a_name_are_one_person(tmp_path):
    text = "file,person\na.ply,Zoë Li\nb.ply,ZOË\xa0Li\nc.ply,Zoe\u0308  Li\nd.ply,Zoe Li"
    entries = entries_for(read_manifest(written(tmp_path, "m.csv", text)), (), {})
    assert [entry.person for entry in entries] == ["Zoë Li"] * 3 + ["Zoe Li"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "a"\ncount = 3', "at least 4"),
        ('name = "a"\ncount = 4\nmiror = []', "miror"),
        ('name = "a"\ncount = 4\nmirror = [1, 2, 0, 3]', "mirror"),
        ('name = "a"\ncount = 4\nmirror = [1, 0, 3, 2]\noutline = [0, 1, 2]', "partner"),
        ('name = "a"\ncount = 4\n[ibug]\n4 = 30', "4 = 30"),
        ('name = "a"\ncount = 4\n[ibug]\n0 = 30\n1 = 30', "same iBUG point"),
    ],
)
def test_a_wrong_scheme_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_scheme(written(tmp_path, "s.toml", text))
