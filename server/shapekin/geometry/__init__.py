"""Sampling, frames, orientation search and registration."""
