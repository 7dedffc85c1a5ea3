"""`compare`: a fair race, its tables, and its page."""

import re
import shutil
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_rel

import mv3dclm
from mv3dclm.cli import main
from mv3dclm.fit.clm import Refined
from mv3dclm.fit.methods import CLM_METHODS, TEMPLATE_METHODS
from mv3dclm.fit.projection import Projector
from mv3dclm.geometry.pose import Pose
from mv3dclm.geometry.shape import Fit
from mv3dclm.model.file import load_model
from mv3dclm.studies.labelled import open_labelled
from mv3dclm.studies.race import race, stay
from mv3dclm.studies.starts import Starts
from mv3dclm.synth.job import read_job
from mv3dclm.synth.rendering import open_heads

MANUAL = Path(__file__).parents[2] / "docs" / "compare.md"


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed((folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in {"src", "href"}]

    def handle_data(self, data):
        self.text += data


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv")


@pytest.fixture(scope="module")
def views(command, turns, tmp_path_factory):
    command("compare", turns, "--experiment", "views", "-o", folder := tmp_path_factory.mktemp("views"))
    return folder


def test_many_views_beat_one_once_the_head_has_turned(views):
    frames = table(views, "frames")
    turned = frames[frames.yaw_deg.abs() > 30].groupby("method")
    assert turned.de.mean()["multi-view"] < 0.7 * turned.de.mean()["single-view"]
    assert turned.within_015.mean()["multi-view"] > 0.8


def test_the_summary_and_the_paired_test_follow_from_the_frames(views):
    summary, frames, paired = (table(views, name) for name in ("summary", "frames", "differences"))
    assert list(summary)[:6] == ["experiment", "method", "frames", "mean_de", "within_015", "ms_per_frame"]
    assert list(summary.method) == ["multi-view", "single-view"] and list(summary.frames) == [50, 50]
    means = frames.groupby(["method", "file"]).de.mean().unstack().to_numpy()
    assert_allclose(summary.mean_de, means.mean(axis=1), rtol=1e-4)
    expected = ttest_rel(*means)
    assert_allclose(paired[["low", "high", "p"]].iloc[0], [*expected.confidence_interval(), expected.pvalue], atol=1e-4)
    assert list(table(views, "starts").frame) == [1, 1]


def test_the_page_needs_nothing_else_and_its_links_lead_to_its_files(views):
    page = Page(views)
    linked = {address for address in page.addresses if not address.startswith(("data:", "#"))}
    assert linked | {"report.html"} == {path.name for path in views.iterdir()}
    assert sum(address.startswith("data:image/") for address in page.addresses) == 2
    assert (views / "views-regions.pdf").read_bytes().startswith(b"%PDF")
    assert f"{table(views, 'summary').mean_de[1]:.3f}" in page.text


def test_after_its_start_a_method_has_only_its_own_last_fit(turns):
    model, seen = load_model(), {"still": [], "drifting": [], "lost": []}

    def moving(name, shift_mm):
        def method(picture, start, view, belief, effort):
            assert belief.guess is None
            seen[name].append(start.pose.translation_mm)
            return Refined(Fit(Pose(start.pose.rotation, start.pose.translation_mm + shift_mm), start.shape))

        return method

    methods = {name: moving(name, shift_mm) for name, shift_mm in zip(seen, (0, 1, np.nan), strict=True)}
    errors, starts = race(model, open_labelled(turns, model), methods, Starts(model, 0).network)
    given_mm = np.array([fit.pose.translation_mm for _, fit in starts])
    assert_allclose(seen["still"][-50:], given_mm.repeat(25, axis=0))
    assert_allclose(seen["drifting"][-50:], given_mm.repeat(25, axis=0) + np.tile(range(25), 2)[:, None])
    assert_allclose(seen["lost"][1:], given_mm)  # The first call is the rehearsal.
    assert errors["lost"].summary()["failure_rate"] == 1


def test_starts_depend_on_the_seed_and_are_displaced_as_far_as_asked(stills):
    model = load_model()
    material, projector = open_labelled(stills, model), Projector(model.shape, model.scheme)
    first, again, other = (race(model, material, {"": stay}, Starts(model, s).box).errors[""].de for s in (0, 0, 1))
    assert (first == again).all() and (first != other).all()
    for shot in material.shots():
        fits = (Starts(model, 0).displaced(size_de, shot) for size_de in (0, 0.3))
        true_px, moved_px = (shot.camera.project(fit.pose.apply(projector.points_head_mm(fit)[1])) for fit in fits)
        assert np.linalg.norm(moved_px - true_px, axis=1).mean() / shot.label.truth.eyes_px == pytest.approx(0.3, 0.15)


def test_the_manuals_optimiser_runs_beside_ours_on_both_objectives(command, stills, tmp_path):
    (source,) = re.findall(r"```python\n(# damped\.py.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    (path := tmp_path / "damped.py").write_text(source + "\ndef idle(objective):\n    return [0] * objective.size\n")
    own = [part for name in ("damped", "idle") for part in ("--optimiser", f"{path}:{name}")]
    command("compare", stills, "--experiment", "optimisers", *own, "-o", tmp_path)
    summary = table(tmp_path, "summary").set_index("method")
    on_maps = [f"maps/{name}" for name in ("nu-rlms", "gauss-newton", "powell", "damped", "idle")]
    assert list(summary.index) == [*TEMPLATE_METHODS, "damped", "idle", *on_maps]
    assert summary.mean_de.max() < 0.1
    assert list(summary.evaluations[["idle", "gauss-newton", "fastncc"]]) == [0, 4, 4]
    assert summary.evaluations["powell"] > 100
    converged = table(tmp_path, "convergence").pivot(index="start_de", columns="method", values="converged")
    assert (converged.loc[0.2:, "idle"] == 0).all() and converged["idle"].equals(converged["maps/idle"])
    assert (converged.drop(columns=["idle", "maps/idle"]).mean() > converged["idle"].mean()).all()


def test_experts_are_compared_from_both_kinds_of_start(stills, tmp_path):
    mv3dclm.compare(stills, tmp_path, experiments=["experts"])
    errors = table(tmp_path, "summary").set_index("method").mean_de
    assert set(errors.index) == {*CLM_METHODS, *(f"five/{name}" for name in CLM_METHODS), "start"}
    assert errors.is_unique and errors["clnf"] < errors["start"] and errors["five/clnf"] < 0.1
    for row in table(tmp_path, "differences").itertuples():
        assert row.mean == pytest.approx(errors[row.first] - errors[row.second], abs=1e-5)
    assert {path.stem for path in tmp_path.glob("experts-*.pdf")} >= {"experts-responses", "experts-reliabilities"}


def test_lighting_trains_its_small_models_once(tmp_path, monkeypatch):
    monkeypatch.setattr("mv3dclm.studies.renders._QUICK_STILLS", 2)
    monkeypatch.setattr("mv3dclm.studies.renders._QUICK_TRAINING_STILLS", 20)
    monkeypatch.setattr("mv3dclm.studies.experiments.lighting._QUICK_SHOWN_FACES", 32)

    def run():
        stages = set()
        options = {"experiments": ["lighting"], "quick": True, "cache": tmp_path / "cache"}
        found = mv3dclm.compare([], tmp_path / "out", progress=lambda stage, *_: stages.add(stage), **options)
        return found["lighting"], "Training on frontal light" in stages

    (first, has_trained), (second, has_trained_again) = run(), run()
    assert has_trained and not has_trained_again
    assert_allclose(first[1].errors["paper-clnf"].de, second[1].errors["paper-clnf"].de)
    assert [each.material.name for each in first] == ["frontal light", "side light", "dim light"]
    frontal, side, dim = (next(each.material.shots()) for each in first)
    assert_allclose(side.label.truth.points_px, frontal.label.truth.points_px)
    x, y = np.rint(frontal.label.truth.points_px[17:]).astype(int).T
    assert dim.grey[y, x].mean() < 0.5 * frontal.grey[y, x].mean()
    assert np.abs(side.grey[y, x] / frontal.grey[y, x] - 1).mean() > 0.2


def test_unlabelled_video_gives_agreement_and_no_error_and_its_name_is_escaped(turns, tmp_path):
    name = "=<b>顔 &amp; $x$.mp4" if sys.platform != "win32" else "=顔 &amp; $x$.mp4"
    video = shutil.copy(min((turns / "videos").glob("*.mp4")), tmp_path / name)
    mv3dclm.compare(video, tmp_path, experiments=["views"])
    summary, page = table(tmp_path, "summary"), Page(tmp_path)
    assert summary[["mean_de", "within_015"]].isna().all(axis=None)
    assert summary.agreement_de[0] < 0.12 and summary.lost[0] == 0 and summary.ms_per_frame.notna().all()
    assert name in page.text and "b" not in page.tags
    assert set(table(tmp_path, "frames").file) == {f"'{name}"}, "a spreadsheet must not see a formula"


def test_the_default_renders_are_as_many_as_the_papers():
    job = read_job("turns")
    assert job.count >= 700 and job.count // job.sequence.frames >= 10
    assert np.ptp(job.sequence.yaw_deg) == job.sequence.frames - 1 >= 75


def test_the_page_says_when_the_model_has_seen_the_rendered_heads(tmp_path, monkeypatch):
    monkeypatch.setattr("mv3dclm.studies.renders._QUICK_SEQUENCES", 1)
    monkeypatch.setattr("mv3dclm.studies.renders._QUICK_FRAMES", 2)
    familiar = {"sets": [{"heads": [head.name for head in open_heads(None).index.heads]}]}
    for model, has_seen in (load_model(), False), (replace(load_model(), origin=familiar), True):
        mv3dclm.compare([], tmp_path / "out", model=model, experiments=["views"], quick=True, cache=tmp_path / "cache")
        assert ("trained on their heads and skins" in Page(tmp_path / "out").text) == has_seen


def test_an_experiment_that_the_model_cannot_run_is_named(stills, tmp_path):
    model = load_model()
    bare = replace(model, banks={"default": model.banks["default"]})
    assert list(mv3dclm.compare(stills, tmp_path, model=bare, quick=True)) == ["views", "optimisers"]
    assert "Not run: experts, because the method svr-nurlms needs" in Page(tmp_path).text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.mp4"], "gone.mp4: no such file"),
        (["empty.mp4"], "empty.mp4: the file is empty"),
        (["blank.mp4"], "blank.mp4: no face was found in it"),
        (["--optimiser", "gone.py:f"], "gone.py: no such file"),
        (["--model", "empty.mp4"], "empty.mp4: the file is empty"),
        (["--experiment", "magic"], None),
    ],
)
def test_a_bad_call_ends_in_one_line_and_writes_nothing(arguments, cause, encode, tmp_path, monkeypatch):
    (tmp_path / "empty.mp4").touch()
    encode("blank.mp4", np.zeros((3, 64, 64, 3), np.uint8))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["mv3dclm", "compare", *arguments, "-o", "out"])
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == (f"mv3dclm: {cause}" if cause else 2)
    assert not (tmp_path / "out").exists()
