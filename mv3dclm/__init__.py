"""Render labelled heads, train a multi-view 3D constrained local model on them, and track faces."""

lazy from mv3dclm.errors import InputError, SetupError
lazy from mv3dclm.importing.importer import import_heads
lazy from mv3dclm.model.file import load_model
lazy from mv3dclm.synth.dataset import RenderedSet
lazy from mv3dclm.synth.exporting import export
lazy from mv3dclm.synth.rendering import render
lazy from mv3dclm.training.trainer import train

__all__ = ["InputError", "RenderedSet", "SetupError", "export", "import_heads", "load_model", "render", "train"]
