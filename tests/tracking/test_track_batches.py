"""Many recordings in one run."""

import shutil

import pytest

import mv3dclm


@pytest.fixture
def folder(encode, pictures, tmp_path):
    (tmp_path / "videos").mkdir()
    encode("videos/a.mp4", pictures[:6])
    encode("videos/d.mkv", pictures[6:])
    return tmp_path / "videos"


@pytest.mark.parametrize("workers", [1, 2])
def test_v7_bad_files_are_named_and_good_ones_equal_a_run_alone(folder, run, tmp_path, workers):
    (folder / "b.mp4").touch()
    (folder / "c.avi").write_bytes(b"junk" * 999)
    status, lines = run("track", "videos", "-o", "out", "--workers", workers)
    assert status == 1 and lines[-1] == "2 tracked, 0 finished before, 2 failed."
    for told in ("a.mp4: a face in 6 of 6", "b.mp4: the file is empty", "c.avi: not a video", "d.mkv: a face in 6"):
        assert sum(told in line for line in lines) == 1
    assert sorted(path.name for path in tmp_path.glob("out/*.csv*")) == ["a.csv", "d.csv"]
    for video in (folder / "a.mp4", folder / "d.mkv"):
        mv3dclm.track_file(video, tmp_path / "alone.csv")
        assert (tmp_path / "out" / f"{video.stem}.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()


def test_a_rerun_skips_only_what_is_finished_and_unchanged(folder, encode, pictures, tmp_path):
    def tracked_again(**options):
        return [each.frames for each in mv3dclm.track_files(folder, tmp_path / "out", **options).tracked]

    assert tracked_again() == [6, 6]
    assert tracked_again() == []
    encode("videos/a.mp4", pictures[:4])
    assert tracked_again() == [4]
    (tmp_path / "out" / "d.csv").unlink()
    assert tracked_again() == [6]
    assert tracked_again(redo=True) == [4, 6]
    assert tracked_again(jaw="fixed") == [4, 6]


def test_a_stopped_batch_goes_on_with_the_file_it_was_in(folder, tmp_path):
    def stop_in_the_second_file(stage, done, total):
        if (tmp_path / "out" / "d.csv").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mv3dclm.track_files(folder, tmp_path / "out", progress=stop_in_the_second_file)
    shares = []
    batch = mv3dclm.track_files(folder, tmp_path / "out", progress=lambda _, done, total: shares.append(done / total))
    assert ([each.name for each in batch.skipped], batch.tracked[0].frames) == ([str(folder / "a.mp4")], 6)
    assert sorted(path.name for path in tmp_path.glob("out/*.csv*")) == ["a.csv", "d.csv"]
    assert shares == sorted(shares) and shares[0] < shares[-1] == 1


def test_videos_of_one_name_get_tables_of_their_own(clip, run, tmp_path):
    names = ["p1/talk.mp4", "p2/talk.mp4", "p2/talk.mov"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(clip, tmp_path / name)
    assert run("track", *names, "-o", "out", "--end", 0.1)[0] == 0
    assert {path.name for path in tmp_path.glob("out/*.csv")} == {"p1_talk.csv", "p2_talk.mp4.csv", "p2_talk.mov.csv"}


def test_overlays_beside_the_videos_are_not_tracked_in_a_rerun(folder, run):
    for ending in ("2 tracked, 0 finished before, 0 failed.", "0 tracked, 2 finished before, 0 failed."):
        assert run("track", folder, "-o", folder, "--overlay", "fit.mp4")[1][-1] == ending
    assert (folder / "a_fit.mp4").exists()


def test_a_folder_with_only_subfolders_says_so(folder, run):
    status, (line,) = run("track", ".", "-o", "out")
    assert status == 1 and "subfolders are not searched" in line
