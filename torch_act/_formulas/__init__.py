"""Reads Python functions as formulas, and runs them as programs."""
