"""Readers of mesh files. They are our own because mesh libraries merge, split and reorder what landmarks index."""
