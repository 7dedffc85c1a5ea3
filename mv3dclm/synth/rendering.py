"""Rendering a whole set, shard by shard, so that a stopped run can go on."""

import math
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np
lazy from rich.filesize import decimal

from mv3dclm.errors import InputError
from mv3dclm.files import replacing, shipped
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.heads.library import Library
from mv3dclm.media.paths import explained
from mv3dclm.synth.chance import Stream, between, generator
from mv3dclm.synth.dataset import MANIFEST_NAME, Manifest, RenderedSet, Sample, read_manifest
from mv3dclm.synth.job import RenderJob, checked_job, read_job
from mv3dclm.synth.maps import as_pixels
from mv3dclm.synth.sampler import Sampler
from mv3dclm.synth.shard import pack_shard, shard_path, write_shard
from mv3dclm.synth.stage import stage
from mv3dclm.workers import Progress, run_tasks, silent
lazy from mv3dclm.synth.previews import write_previews
lazy from mv3dclm.synth.videos import write_videos

_SHARD_SAMPLES, _SHARD_PIXELS = 100, 100 * 512 * 512


class _Finished(NamedTuple):
    shard: int
    arrays: dict[str, np.ndarray]
    renderer: str


def open_heads(heads: Path | str | None) -> Library:
    """A head library, or by default the starter head."""
    return Library.open(shipped("meshes") / "starter" if heads is None else Path(heads))


def render(
    job: RenderJob | Path | str,
    output: Path | str,
    *,
    heads: Path | str | None = None,
    count: int | None = None,
    seed: int | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    device: int | None = None,
    progress: Progress = silent,
    report: Callable[[str], None] = lambda line: None,
) -> RenderedSet:
    """Render a labelled set into the folder `output`, or finish the one that the same call began there.

    `device` is an EGL device's number. `report` gets a few lines: the renderer, the disk space and the rate.
    """
    job = checked_job(job if isinstance(job, RenderJob) else read_job(job), count=count, seed=seed)
    library, folder = open_heads(heads), Path(output)
    Sampler(job, library)  # Refuses a job that does not suit the library, before anything is written.
    shard_size = job.output.shard_size or min(_SHARD_SAMPLES, math.ceil(_SHARD_PIXELS / math.prod(job.camera.size_px)))
    index = library.index
    manifest = Manifest(
        job=job, scheme=index.scheme, library=library.fingerprint, heads=index.heads, shard_size=shard_size
    )
    _claim(folder, manifest)

    missing = [shard for shard in range(manifest.shard_count) if not shard_path(folder, shard).exists()]
    done = done_before = job.count - sum(len(manifest.indices_of(shard)) for shard in missing)
    progress("Rendering", done, job.count)
    # On a cluster, each machine has a starter head of its own and another working folder.
    work = partial(_render_shard, manifest, None if heads is None else library.folder.resolve(), device)
    renderers, start_s = set(), time.perf_counter()
    with closing(run_tasks(work, missing, workers=workers, scheduler=scheduler)) as results:
        for shard, arrays, renderer in results:
            write_shard(shard_path(folder, shard), arrays)
            if renderer not in renderers:
                renderers.add(renderer)
                report(f"Renderer: {renderer}")
            samples = len(manifest.indices_of(shard))
            if done == done_before:
                expected = decimal(shard_path(folder, shard).stat().st_size * job.count // samples)
                report(f"Expected disk use: {expected}, with {decimal(shutil.disk_usage(folder).free)} free")
            done += samples
            progress("Rendering", done, job.count)
    if made := done - done_before:
        report(f"Rendered {made:,} samples at {made / (time.perf_counter() - start_s):.1f} a second")

    rendered = RenderedSet(folder)
    write_previews(rendered)
    if job.sequence and job.sequence.videos:
        write_videos(rendered, job.sequence, progress)
    return rendered


def _claim(folder: Path, manifest: Manifest) -> None:
    """Begin a set in the folder, or check that the one there is the same."""
    with explained(folder, "written"):
        if not any((folder / "shards").glob("[0-9]*.npz")):
            with replacing(folder / MANIFEST_NAME) as scratch:
                scratch.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        elif read_manifest(folder) != manifest:
            raise InputError(f"{folder}: holds a set from another job, seed, count or library. Choose another folder.")
        for leftover in (folder / "shards").glob(".*.partial.npz"):  # From a run that was killed.
            leftover.unlink()


def _render_shard(manifest: Manifest, heads: Path | None, device: int | None, shard: int) -> _Finished:
    library = open_heads(heads)
    if library.fingerprint != manifest.library:
        raise InputError(f"{library.folder}: a worker finds another library there than the run began with")
    renderer, sampler = stage(device).renderer_name, Sampler(manifest.job, library)
    labels, is_test, files = [], [], defaultdict(list)
    for index in manifest.indices_of(shard):
        sample = sampler[index]
        labels.append(sample.labels)
        is_test.append(sampler.is_test(index))
        for name, encoded in _encoded(sample, manifest.job, index).items():
            files[name].append(encoded)
    files["scenery"] = [
        cv2.imencode(".jpg", cv2.cvtColor(each, cv2.COLOR_RGB2GRAY))[1] for each in sampler.scenery(shard)
    ]
    return _Finished(shard, pack_shard(labels, is_test, files), renderer)


def _encoded(sample: Sample, job: RenderJob, index: int) -> dict[str, Pixels]:
    quality = round(between(generator(job.seed, Stream.SENSOR, index, 1), job.sensor.jpeg_quality))
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality] if job.sensor.format == "jpg" else []
    picture = cv2.imencode(f".{job.sensor.format}", cv2.cvtColor(sample.picture, cv2.COLOR_RGB2BGR), settings)[1]
    lossless = {"mask": sample.mask} | {
        name: as_pixels(name, each, sample.labels) for name, each in sample.maps.items()
    }
    return {"picture": picture} | {name: cv2.imencode(".png", pixels)[1] for name, pixels in lossless.items()}
