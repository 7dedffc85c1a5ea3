"""From files as people have them to a table."""

import shutil

import av
import numpy as np
import pandas as pd
import pytest
from footage import scene, table_points
from PIL import Image

import mv3dclm
from mv3dclm.files import shipped
from mv3dclm.media.measures import MEASURE_NAMES
from mv3dclm.media.pictures import read_picture, write_picture

LOSSLESS = {"codec": "png", "layout": "rgb24"}


def in_colour(*places):
    return [np.dstack([scene(each)] * 3) for each in places]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_v1_every_display_matrix_gives_the_upright_points(encode, pictures, table_of, turns, mirrored):
    stored = [np.rot90(picture[:, ::-1] if mirrored else picture, -turns).copy() for picture in pictures[:3]]
    tagged = encode("a.mov", stored, **LOSSLESS, prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored))
    upright = encode("b.mov", pictures[:3], **LOSSLESS)
    assert table_points(table_of(tagged)) == pytest.approx(table_points(table_of(upright)), abs=1)


def test_v2_every_exif_orientation_gives_the_same_points(pictures, table_of, tmp_path):
    upright, across = pictures[0], pictures[0].swapaxes(0, 1)
    stored = upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]
    stored += across, across[::-1], across[::-1, ::-1], across[:, ::-1]
    for orientation, pixels in enumerate(stored, 1):
        (exif := Image.Exif())[274] = orientation
        Image.fromarray(pixels).save(tmp_path / f"{orientation}.jpg", exif=exif, quality=98)
    points_px = table_points(table_of(".", command="detect"))
    assert len(points_px) == 8 and abs(points_px - points_px[0]).max() < 1


def test_v3_timestamps_are_the_containers(encode, pictures, table_of):
    times_ms = [1433, 1466, 1533, 1541, 1700, 2950]
    table = table_of(encode("uneven.mkv", pictures[:6], times_ms=times_ms))
    assert table.timestamp.tolist() == pytest.approx([(time - 1433) / 1000 for time in times_ms], abs=0.001)


@pytest.mark.parametrize(("faces", "rows"), [(1, [1, 1, 1]), (2, [2, 2, 2]), ("all", [2, 1, 2])])
def test_v4_every_frame_has_its_rows_at_120_fps(encode, table_of, faces, rows):
    both = {1: (90, 120), 2: (390, 120)}
    frames = in_colour(*[both] * 5, *[{}] * 5, *[both] * 5)
    table = table_of(encode("fast.mp4", frames, times_ms=[round(n * 1000 / 120) for n in range(15)]), "--faces", faces)
    assert table.frame.tolist() == np.repeat(range(1, 16), np.repeat(rows, 5)).tolist()
    assert table.success.tolist() == [int(not 6 <= frame <= 10) for frame in table.frame]


def test_v5_a_cut_file_keeps_its_rows_and_fails(encode, pictures, run, tmp_path):
    video = encode("cut.avi", pictures, "mjpeg", "yuvj420p")
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    status, (line,) = run("track", video, "-o", "cut.csv")
    table = pd.read_csv(tmp_path / "cut.csv")
    assert 4 < len(table) < 12 and table.success.all()
    assert status == 1 and "cut.avi" in line and f"the last frame read is {len(table)}," in line
    assert (tmp_path / "cut.csv.unfinished").exists()


def test_o1_a_failed_row_has_its_time_and_no_numbers(encode, table_of):
    table = table_of(encode("gone.mp4", in_colour({1: (240, 120)}, {1: (240, 120)}, {})))
    assert table.loc[2, :"success"].tolist() == [3, 0, 0.08, 0, 0]
    assert table.loc[2, "pose_Tx":].isna().all() and table.loc[:1].notna().all(axis=None)


def test_o2_the_header_is_plain_and_in_openfaces_order(clip, table_of, tmp_path):
    table = table_of(clip)
    names = ["frame", "face_id", "timestamp", "confidence", "success"]
    names += [f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz"] + [
        f"{a}_{n}" for a in "xyXYZ" for n in range(68)
    ]
    modes = range(mv3dclm.load_model().shape.mode_count)
    names += [f"p_{name}" for name in ("scale", "rx", "ry", "rz", "tx", "ty", *modes)]
    names += ["yaw_deg", "pitch_deg", "roll_deg", "view", *(f"v_{n}" for n in range(68))]
    written = (tmp_path / "table.csv").read_bytes()
    assert written.startswith(",".join(names).encode() + b"\n") and not {*written} & {*b" \r"}
    assert table["pose_Rx"].dtype == float


def test_o4_each_still_has_a_row_with_its_name(run, tmp_path):
    write_picture(tmp_path / "in" / "=pair.png", scene({1: (390, 120), 2: (90, 120)}))
    write_picture(tmp_path / "in" / "wall.png", scene({}))
    (tmp_path / "in" / "broken.jpg").write_bytes(b"not a picture")
    status, lines = run("detect", "in", "-o", "stills.csv", "--overlay", "drawn")
    table = pd.read_csv(tmp_path / "stills.csv")
    expected = [["'=pair.png", 0, 1], ["'=pair.png", 1, 1], ["broken.jpg", 0, 0], ["wall.png", 0, 0]]
    assert table[["file", "face_id", "success"]].to_numpy().tolist() == expected
    assert table.x_30[0] < table.x_30[1]
    assert status == 1 and "broken.jpg: not a picture" in lines[0]
    assert len(list((tmp_path / "drawn").iterdir())) == 2


def test_columns_come_in_the_order_given(clip, table_of):
    table = table_of(clip, "--columns", "points,measures")
    assert [*table.columns[[5, 72, 73, 140]], *table.columns[141:]] == ["x_0", "x_67", "y_0", "y_67", *MEASURE_NAMES]
    assert table.mouth_width_mm.between(35, 70).all() and table.mouth_open_mm.max() < 4


def test_a_span_keeps_the_videos_numbers(clip, table_of):
    assert table_of(clip, "--start", 0.12, "--end", 0.24).frame.tolist() == [4, 5, 6]


def test_a_folder_of_pictures_is_one_sequence(pictures, table_of, tmp_path):
    for number, picture in enumerate(pictures, 1):
        write_picture(tmp_path / "take" / f"{number}.png", picture)
    table = table_of("take", "--fps", 10)
    assert table.timestamp.tolist() == [n / 10 for n in range(12)] and table.yaw_deg.is_monotonic_increasing


def test_the_table_holds_what_the_library_yields_with_or_without_drawing(clip, table_of, tmp_path):
    table = table_of(clip, "--overlay", "fit.mp4", "--plot", "pose.png")
    points_px = np.array([result.faces[0].points for result in mv3dclm.track(clip)])
    assert table_points(table) == pytest.approx(points_px, abs=0.051)
    with av.open(tmp_path / "fit.mp4") as overlay:
        assert len(list(overlay.decode())) == 12
    assert read_picture(tmp_path / "pose.png", colour=False).std() > 0


def test_several_faces_get_thumbnails_and_one_face_a_notice(encode, run, tmp_path):
    video = encode("pair.mp4", in_colour({1: (90, 120), 2: (390, 120)}) * 3)
    assert "other faces were seen" in run("track", video, "-o", "one.csv")[1][-1]
    assert "2 ids" in run("track", video, "-o", "two.csv", "--faces", 2)[1][-1]
    assert [path.name for path in tmp_path.glob("*.png")] == ["two_faces.png"]
    halves = np.hsplit(read_picture(tmp_path / "two_faces.png", colour=False), 2)
    assert [len(mv3dclm.detect(half)) for half in halves] == [1, 1]


@pytest.mark.parametrize("command", ["track", "detect"])
@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), (b"", "is empty"), (b"text" * 99, "not a")])
def test_bad_input_gives_one_line_and_costs_no_earlier_result(run, tmp_path, command, content, cause):
    if content is not None:
        (tmp_path / "bad").write_bytes(content)
    earlier = {tmp_path / name: b"earlier" for name in ("out.csv", "fit.mp4", "pose.png")}
    for path, text in earlier.items():
        path.write_bytes(text)
    drawing = ["--overlay", "fit.mp4", "--plot", "pose.png"] * (command == "track")
    status, (line,) = run(command, "bad", "-o", "out.csv", *drawing)
    assert status == 1 and line.startswith("mv3dclm: bad: ") and cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.name != "bad"} == earlier


@pytest.mark.parametrize("outputs", [("-o", "clip.mp4"), ("-o", "a.csv", "--overlay", "clip.mp4")])
def test_an_input_is_never_written_over(clip, run, outputs):
    before = clip.read_bytes()
    status, (line,) = run("track", clip, *outputs)
    assert status == 1 and "is also an input" in line and clip.read_bytes() == before


@pytest.mark.parametrize(
    "options",
    ["--faces 0", "--start 2 --end 1", "--columns gaze", "--fov nan", "--fov 60 --camera a", "--method magic"],
)
def test_a_wrong_call_has_status_2(clip, run, options):
    assert run("track", clip, "-o", "a.csv", *options.split())[0] == 2


@pytest.mark.parametrize("size", [None, 0, 100_000], ids=["missing", "empty", "cut"])
def test_i2_a_bad_model_is_named(clip, run, tmp_path, size):
    if size is not None:
        with shutil.copy(shipped("face.mv3dclm"), tmp_path / "own.model").open("r+b") as file:
            file.truncate(size)
    status, (line,) = run("track", clip, "-o", "a.csv", "--model", "own.model")
    assert status == 1 and line.startswith("mv3dclm: own.model: ")
