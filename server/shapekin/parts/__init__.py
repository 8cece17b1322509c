"""From examples to part labels."""
