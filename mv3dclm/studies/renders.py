"""The renders that `compare` makes for itself. Their jobs are in `render_jobs/`."""

from msgspec import structs

from mv3dclm.files import shipped
from mv3dclm.studies.bench import Bench
from mv3dclm.studies.material import Material
from mv3dclm.synth.job import LightSettings, RenderJob, checked_job, read_job

_QUICK_SEQUENCES, _QUICK_FRAMES, _QUICK_STILLS, _QUICK_TRAINING_STILLS = 4, 26, 20, 60
_LIT_STILLS, _LIT_SEED = 150, 4000
_SIDE_LIGHT = LightSettings(azimuth_deg=(70, 100), elevation_deg=(0, 20), ambient=(0.02, 0.08), exposure=(0.9, 1.1))
_DIM_EXPOSURE = (0.12, 0.2)


def _job(name: str) -> RenderJob:
    return read_job(shipped("render_jobs") / f"{name}.toml")  # By its path, since a file of that name may lie here.


def turns(bench: Bench) -> Material:
    job = _job("turns")
    if bench.is_quick and job.sequence:
        faster = structs.replace(job.sequence, frames=_QUICK_FRAMES)
        job = structs.replace(job, count=_QUICK_SEQUENCES * _QUICK_FRAMES, sequence=faster)
    return bench.test_renders("rendered turns", job)


def stills(bench: Bench) -> Material:
    return bench.test_renders("rendered stills", _job("strangers"), _QUICK_STILLS if bench.is_quick else None)


def frontal_light(bench: Bench) -> RenderJob:
    return checked_job(_job("frontal_light"), count=_QUICK_TRAINING_STILLS if bench.is_quick else None)


def other_lights(bench: Bench) -> list[Material]:
    """People whom the training on frontal light has not seen, each in one pose under three lights."""
    job = structs.replace(frontal_light(bench), seed=_LIT_SEED, count=_QUICK_STILLS if bench.is_quick else _LIT_STILLS)
    dim = structs.replace(job.light, exposure=_DIM_EXPOSURE)
    lights = {"frontal light": job.light, "side light": _SIDE_LIGHT, "dim light": dim}
    return [bench.test_renders(name, structs.replace(job, light=light)) for name, light in lights.items()]
