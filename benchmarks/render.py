"""Rendering speed and memory. docs/rendering.md has the commands and the figures."""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from pathlib import Path
lazy import resource

import numpy as np
lazy import pyrender

from mv3dclm import render
from mv3dclm.synth.job import CameraSettings, OutputSettings, RenderJob
from mv3dclm.synth.rendering import open_heads
from mv3dclm.synth.sampler import Sampler
from mv3dclm.synth.scene import Mesh, Region, Scene
from mv3dclm.synth.stage import shrunk_texture, stage
from mv3dclm.workers import use_one_thread

_METRES_PER_MM = 1e-3
_RATE_SHARD = 20
_GL_FROM_CAMERA = np.diag([1.0, -1, -1])


def _job(count: int, side_px: int, shard_size: int | None = None) -> RenderJob:
    camera, output = CameraSettings(size_px=(side_px, side_px)), OutputSettings(shard_size=shard_size)
    return RenderJob(count=count, camera=camera, output=output)


def _marks(job: RenderJob, heads: Path | None, workers: int = 1) -> np.ndarray:
    """Rows of samples saved, CPU seconds and wall seconds: at the start, and after each shard."""
    marks = []

    def mark(stage: str, done: int, total: int) -> None:
        marks.append((done, time.process_time(), time.perf_counter()))

    with tempfile.TemporaryDirectory() as folder:
        render(job, folder, heads=heads, workers=workers, progress=mark)
    return np.array(marks)


@cache
def _file_pixels(path: Path, side_px: int) -> np.ndarray:
    return shrunk_texture(path, side_px)


def _stock_primitive(mesh: Mesh, scene: Scene) -> pyrender.Primitive:
    look, side_px = mesh.material, max(scene.size_px)
    pixels = _file_pixels(look.texture, side_px) if isinstance(look.texture, Path) else look.texture
    layout = "RGB" if pixels is None or pixels.shape[2] == 3 else "RGBA"
    material = pyrender.MetallicRoughnessMaterial(
        baseColorFactor=[*np.clip(look.tint, 0, 1) ** 2.2, look.opacity],
        baseColorTexture=None if pixels is None else pyrender.Texture(source=pixels, source_channels=layout),
        metallicFactor=0.0,
        roughnessFactor=0.6,
        alphaMode="BLEND" if look.opacity < 1 or look.region == Region.HAIR else "OPAQUE",
        doubleSided=look.region != Region.HEAD,
    )
    return pyrender.Primitive(
        positions=scene.pose.apply(mesh.vertices_mm) @ _GL_FROM_CAMERA * _METRES_PER_MM,
        normals=mesh.normals @ scene.pose.rotation.T @ _GL_FROM_CAMERA,
        texcoord_0=None if pixels is None else mesh.uv,
        indices=mesh.triangles,
        material=material,
    )


def stock_picture(renderer: pyrender.OffscreenRenderer, scene: Scene, flags: int) -> np.ndarray:
    """The same meshes, textures and lights through pyrender's own pass, with its 4× multisampling."""
    light = scene.lighting
    stock = pyrender.Scene(ambient_light=light.sky_colour.clip(0, 1))
    for mesh in scene.meshes:
        stock.add(pyrender.Mesh([_stock_primitive(mesh, scene)]))
    stock.add(pyrender.IntrinsicsCamera(*scene.camera.focal_px, *np.add(scene.camera.centre_px, 0.5), 0.05, 5))
    for direction, colour in (light.key_direction, light.key_colour), (light.fill_direction, light.fill_colour):
        z = _GL_FROM_CAMERA @ scene.pose.rotation @ direction
        x = np.cross((0, 1, 0), z) / np.hypot(z[0], z[2])
        pose = np.eye(4)
        pose[:3, :3] = np.column_stack([x, np.cross(z, x), z])
        stock.add(pyrender.DirectionalLight(colour / colour.max(), np.pi * colour.max()), pose=pose)
    return renderer.render(stock, flags)[0]


def _stock_cpu_s(scenes: list[Scene]) -> dict[str, float]:
    renderer, costs = pyrender.OffscreenRenderer(*scenes[0].size_px), {}
    for name, flags in ("without shadows", 0), ("with shadows", pyrender.RenderFlags.SHADOWS_DIRECTIONAL):
        for _ in range(2):  # The first round compiles shaders and reads textures.
            start_s = time.process_time()
            for scene in scenes:
                stock_picture(renderer, scene, flags)
            costs[name] = (time.process_time() - start_s) / len(scenes)
    return costs


def against_pyrender(heads: Path | None, count: int) -> None:
    job = _job(count, 256)
    for _ in range(2):
        saved, cpu_s, _ = np.ptp(_marks(job, heads), axis=0)
    print(f"{stage().renderer_name}, {count} changing heads at 256×256, in CPU time")
    print(f"mv3dclm, finished, labelled and saved: {1e3 * cpu_s / saved:.1f} ms")
    sampler = Sampler(job, open_heads(heads))
    scenes = [sampler.scene(index)[0] for index in range(count)]  # pyrender is not charged for making them.
    with ThreadPoolExecutor(1) as thread:  # Its context would displace ours in this thread.
        for name, stock_s in thread.submit(_stock_cpu_s, scenes).result().items():
            print(f"pyrender {name}, bare: {1e3 * stock_s:.1f} ms, {stock_s * saved / cpu_s:.2f} times as long")


def _steady_rate(heads: Path | None, count: int, workers: int) -> float:
    use_one_thread()
    marks = _marks(_job(count * workers, 256, shard_size=_RATE_SHARD), heads, workers)
    saved, _, wall_s = marks[len(marks) // 3 : -workers].T  # Without the start, which reads heads, and the last shards.
    return float(np.polyfit(wall_s, saved, 1)[0])


def _peak_memory(heads: Path | None, count: int, side_px: int) -> int:
    use_one_thread()
    _marks(_job(count, side_px), heads)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", nargs="?", choices=["pyrender", "workers", "memory"], default="pyrender")
    parser.add_argument("--heads", type=Path, help="a head library (default: the starter head)")
    parser.add_argument(
        "--count", type=int, help="samples (default: 40; 600 for each worker; 5,000 and ten times that)"
    )
    parser.add_argument("--side", type=int, default=256, help="the picture's side for `memory`")
    options = parser.parse_args()
    if options.measure == "workers" and options.count is not None and options.count < 3 * _RATE_SHARD:
        parser.error(f"a steady rate needs a --count of at least {3 * _RATE_SHARD}")
    use_one_thread()
    if options.measure == "pyrender":
        against_pyrender(options.heads, options.count or 40)
        return
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        if options.measure == "workers":
            one, two = (fresh.submit(_steady_rate, options.heads, options.count or 600, n).result() for n in (1, 2))
            print(f"samples a second: {one:.1f} with one worker, {two:.1f} with two; ratio {two / one:.2f}")
        else:
            counts = [times * (options.count or 5000) for times in (1, 10)]
            few, many = (fresh.submit(_peak_memory, options.heads, n, options.side).result() for n in counts)
            print(f"ru_maxrss: {few:,} for {counts[0]:,} samples, {many:,} for {counts[1]:,}; ratio {many / few:.3f}")


if __name__ == "__main__":
    main()
