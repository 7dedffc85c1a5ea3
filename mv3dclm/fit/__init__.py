"""Fitting one picture."""
