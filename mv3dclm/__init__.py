"""Render labelled heads, train a multi-view 3D constrained local model on them, and track faces."""
