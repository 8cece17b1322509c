"""Data sets, curricula and trainers."""
