"""Rendering a whole set, shard by shard, so that a stopped run can go on."""

from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.files import replacing, shipped
from mv3dclm.heads.library import Library
from mv3dclm.synth.chance import Stream, between, generator
from mv3dclm.synth.dataset import (
    MANIFEST_NAME,
    Manifest,
    RenderedSet,
    pack_shard,
    read_manifest,
    shard_path,
    write_shard,
)
from mv3dclm.synth.job import RenderJob, read_job
from mv3dclm.synth.sampler import Sampler
from mv3dclm.workers import Progress, run_tasks, silent

_SHARD_SIZE = 100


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
    progress: Progress = silent,
) -> RenderedSet:
    """Render a labelled set into the folder `output`, or finish the one that the same call began there."""
    job = job if isinstance(job, RenderJob) else read_job(job)
    job = msgspec.structs.replace(job, count=count or job.count, seed=job.seed if seed is None else seed)
    library, folder = open_heads(heads), Path(output)
    index = library.index
    manifest = Manifest(
        job=job, scheme=index.scheme, library=library.fingerprint, heads=index.heads, shard_size=_SHARD_SIZE
    )
    if not (folder / MANIFEST_NAME).exists() or not any((folder / "shards").glob("[0-9]*.npz")):
        with replacing(folder / MANIFEST_NAME) as scratch:
            scratch.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
    elif read_manifest(folder) != manifest:
        raise InputError(f"{folder}: holds a set from another job, seed, count or library. Choose another folder.")

    missing = [shard for shard in range(manifest.shard_count) if not shard_path(folder, shard).exists()]
    done = job.count - sum(len(manifest.indices_of(shard)) for shard in missing)
    progress("Rendering", done, job.count)
    work = partial(_render_shard, manifest, library)
    for shard, arrays in run_tasks(work, missing, workers=workers, scheduler=scheduler):
        write_shard(folder, shard, arrays)
        done += len(manifest.indices_of(shard))
        progress("Rendering", done, job.count)
    return RenderedSet(folder)


def _render_shard(manifest: Manifest, library: Library, shard: int) -> tuple[int, dict[str, np.ndarray]]:
    job = manifest.job
    sampler = Sampler(job, library)

    def encoding(index: int) -> list[int]:
        quality = round(between(generator(job.seed, Stream.SENSOR, index, 1), job.sensor.jpeg_quality))
        return [cv2.IMWRITE_JPEG_QUALITY, quality] if job.sensor.format == "jpg" else []

    samples = ((sampler[index], encoding(index)) for index in manifest.indices_of(shard))
    return shard, pack_shard(samples, f".{job.sensor.format}", sampler.scenery(shard))
