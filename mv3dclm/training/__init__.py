"""From rendered sets to a model."""
