"""Render labelled heads, train a multi-view 3D constrained local model on them, and track faces."""

lazy from mv3dclm.errors import InputError, SetupError
lazy from mv3dclm.geometry.camera import Camera
lazy from mv3dclm.importing.importer import import_heads
lazy from mv3dclm.model.file import load_model
lazy from mv3dclm.studies.comparison import compare
lazy from mv3dclm.studies.evaluation import evaluate
lazy from mv3dclm.synth.dataset import RenderedSet
lazy from mv3dclm.synth.exporting import export
lazy from mv3dclm.synth.rendering import render
lazy from mv3dclm.tracking.batch import track_files
lazy from mv3dclm.tracking.demo import demo
lazy from mv3dclm.tracking.recording import track, track_file
lazy from mv3dclm.tracking.stills import detect, detect_files
lazy from mv3dclm.tracking.tracker import Tracker
lazy from mv3dclm.training.trainer import train

__all__ = [
    "Camera",
    "InputError",
    "RenderedSet",
    "SetupError",
    "Tracker",
    "compare",
    "demo",
    "detect",
    "detect_files",
    "evaluate",
    "export",
    "import_heads",
    "load_model",
    "render",
    "track",
    "track_file",
    "track_files",
    "train",
]
