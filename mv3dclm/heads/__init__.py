"""Meshes, morphs, skins and the head library."""
