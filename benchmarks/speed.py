"""Time tracking beside MediaPipe, and every other command alone. For Linux. docs/figures.md has the method."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import inputs
import numpy as np

from mv3dclm.fit.methods import DEFAULT_METHOD, METHODS
from mv3dclm.media.video import Video

ROOT = Path(__file__).parent.parent
SUBJECTS = Path(__file__).with_name("subjects.py")
MV3DCLM = (sys.executable, "-m", "mv3dclm")
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+avx,+sse4.2,+f16c,+bmi2"}
ALL_FRAMES = 10**9


class Row(NamedTuple):
    work: str
    unit: str
    ours: float
    peer: float | None = None

    def __str__(self) -> str:
        beside = " | " if self.peer is None else f"{self.peer:.3g} {self.unit} | {self.ours / self.peer:.2f}"
        return f"| {self.work} | {self.ours:.3g} {self.unit} | {beside} |"


class Run(NamedTuple):
    wall_s: float
    peak_mib: float
    first_row_s: float
    output: str


def run(*command: object, cores: int = 1, table: Path | None = None, **variables: str) -> Run:
    """On so many cores. A `table` is watched for its first row."""
    if table:
        table.unlink(missing_ok=True)
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:])), *map(str, command)]
    with tempfile.TemporaryFile("w+") as errors, tempfile.TemporaryFile("w+") as output:
        start_s, first_row_s = time.perf_counter(), np.nan
        process = subprocess.Popen(pinned, stdout=output, stderr=errors, env=os.environ | variables)
        while table and not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if table.exists() and table.read_bytes().count(b"\n") > 1:
                first_row_s = time.perf_counter() - start_s
                break
            time.sleep(0.003)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode, wall_s = os.waitstatus_to_exitcode(status), time.perf_counter() - start_s
        errors.seek(0), output.seek(0)
        if status:
            sys.exit(f"{' '.join(pinned)} failed:\n{errors.read()}")
        return Run(wall_s, usage.ru_maxrss / 1024, first_row_s, output.read())


@dataclass
class Bench:
    peer_python: Path
    clips: list[Path]
    stills: Path
    face_clip: Path
    """With one face throughout."""
    scratch: Path
    rounds: int

    def calls(self, who: str, source: Path, faces: int = 1, frames: int = ALL_FRAMES, **variables: str) -> dict:
        python = self.peer_python if who == "mediapipe" else sys.executable
        return json.loads(run(python, SUBJECTS, "calls", who, faces, frames, source, **variables).output)

    def paired(self, source: Path, faces: int = 1, **variables: str) -> tuple[dict, dict]:
        """In turns, and the best round of each, so that neither is charged for a busy moment."""
        rounds = [
            (self.calls(DEFAULT_METHOD, source, faces, **variables), self.calls("mediapipe", source, faces))
            for _ in range(self.rounds)
        ]
        return tuple(min(each, key=lambda result: result["ms"]) for each in zip(*rounds, strict=True))

    def row(self, work: str, source: Path, faces: int = 1) -> Row:
        ours, peer = self.paired(source, faces)
        return Row(f"{work} ({ours['faces']:.1f} and {peer['faces']:.1f} faces found)", "ms", ours["ms"], peer["ms"])

    def _over_clips(self, title: str, **variables: str) -> Iterator[Row]:
        pairs = {clip.name: self.paired(clip, **variables) for clip in self.clips}
        frames = [ours["frames"] for ours, _ in pairs.values()]
        rows = [Row(f"{title}, {name}", "ms", ours["ms"], peer["ms"]) for name, (ours, peer) in pairs.items()]
        yield Row(f"{title}, all frames of all clips", "ms", *np.average([row[2:] for row in rows], 0, frames))
        yield from sorted(rows, key=lambda row: -row.ours / row.peer)[: 1 if variables else None]

    def one_face(self) -> Iterator[Row]:
        yield from self._over_clips("`update`")

    def avx2(self) -> Iterator[Row]:
        yield from self._over_clips("`update` held to AVX2", **AVX2)

    def scenes(self) -> Iterator[Row]:
        for height_px in (240, 2160):
            yield self.row(f"`update`, {height_px} lines", inputs.mosaic(self.face_clip, self.scratch, 1, 1, height_px))
        yield self.row("Four faces", inputs.mosaic(self.face_clip, self.scratch, 2, 2, 720), 4)
        # Alone, because MediaPipe finds no face that is so small in its frame.
        eight = self.calls(DEFAULT_METHOD, inputs.mosaic(self.face_clip, self.scratch, 2, 4, 720), 8)
        yield Row(f"Eight faces ({eight['faces']:.1f} found)", "ms", eight["ms"])
        for size_px in (640, 480), (1920, 1080):
            yield self.row(f"No face, {size_px[1]} lines", inputs.clutter(self.scratch, *size_px))
        yield self.row("`detect`", self.stills, 8)

    def methods(self) -> Iterator[Row]:
        for method in METHODS:
            yield Row(f"`update` with `{method}`", "ms", self.calls(method, self.face_clip, frames=100)["ms"])

    def processes(self) -> Iterator[Row]:
        video, table = max(self.clips, key=_full_hd_frames), self.scratch / "table.csv"
        commands = (*MV3DCLM, "track", video, "-o", table), (self.peer_python, SUBJECTS, "table", video, table)
        rounds = [[run(*command, table=table)[:3] for command in commands] for _ in range(self.rounds + 1)]
        wall_s, peak_mib, first_row_s = np.min(rounds, axis=0).T
        yield Row(f"`track {video.name}`, the whole process", "s", *wall_s)
        yield Row("The same, from launch to the first row", "s", *first_row_s)
        yield Row("The same, peak memory", "MiB", *peak_mib)
        yield Row("The same with `--overlay`", "s", run(*commands[0], "--overlay", self.scratch / "fit.mp4").wall_s)
        with tempfile.TemporaryDirectory() as cache:
            yield Row("The first run's compiling", "s", run(*commands[0], NUMBA_CACHE_DIR=cache).wall_s - wall_s[0])
        yield Row("`--help`", "s", run(*MV3DCLM, "--help").wall_s)
        yield Row("`detect` on one still", "s", run(*MV3DCLM, "detect", min(self.stills.iterdir()), "-o", table).wall_s)
        count = len(list(self.stills.iterdir()))
        yield Row(f"`detect` on {count} stills", "s", run(*MV3DCLM, "detect", self.stills, "-o", table).wall_s)

    def batches(self) -> Iterator[Row]:
        folder = self._fresh("batch")
        for copy in range(4):
            for clip in self.clips:
                (folder / f"{copy}-{clip.name}").symlink_to(clip.resolve())
        for workers in (1, 2):
            command = *MV3DCLM, "track", folder, "-o", self._fresh("tables"), "--workers", workers
            yield Row(f"{4 * len(self.clips)} videos, `--workers {workers}`", "s", run(*command, cores=workers).wall_s)

    def making(self) -> Iterator[Row]:
        scans = self._fresh("scans")
        subprocess.run([sys.executable, "-m", "tools.starter_head.scans", scans], cwd=ROOT, check=True)
        yield Row("`import` of 12 scans", "s", self._command("import", scans, "-o", self._fresh("heads")).wall_s)
        for count in (500, 5000):
            rendered, model = self._fresh("set"), self.scratch / "model.mv3dclm"
            for work, *command in (
                ("`render quick`", "render", "quick", "--count", count, "-o", rendered),
                ("`export` to COCO", "export", rendered, "--format", "coco", "-o", self._fresh("coco")),
                ("`evaluate`", "evaluate", rendered),
                ("`train --quick`", "train", rendered, "--quick", "-o", model),
            ):
                result = self._command(*command)
                yield Row(f"{work}, {count} samples ({result.peak_mib:.0f} MiB)", "s", result.wall_s)
        yield Row(
            "`compare --quick`",
            "s",
            self._command("compare", "--quick", "--cache", self._fresh("cache"), "-o", self._fresh("report")).wall_s,
        )

    def _command(self, *arguments: object) -> Run:
        return run(*MV3DCLM, *arguments)

    def _fresh(self, name: str) -> Path:
        shutil.rmtree(folder := self.scratch / name, ignore_errors=True)
        folder.mkdir()
        return folder


SECTIONS = ("one_face", "avx2", "scenes", "methods", "processes", "batches", "making")


def _full_hd_frames(clip: Path) -> int:
    with Video(clip, colour=False) as video:
        return video.expected_frames * (1080 in next(iter(video)).pixels.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument("--peer", type=Path, required=True, help="a Python that has mediapipe 0.10.21 and av")
    parser.add_argument("--clips", type=Path, required=True, help="a folder of videos, at least one of them 1080p")
    parser.add_argument("--face-clip", type=Path, required=True, help="a video with one face throughout")
    parser.add_argument("--stills", type=Path, required=True, help="a folder of .jpg pictures")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    print("| Work | mv3dclm | MediaPipe | Ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        clips = sorted(options.clips.iterdir())
        bench = Bench(options.peer, clips, options.stills, options.face_clip, Path(scratch), options.rounds)
        for section in options.sections or SECTIONS:
            for row in getattr(bench, section)():
                print(row, flush=True)


if __name__ == "__main__":
    main()
