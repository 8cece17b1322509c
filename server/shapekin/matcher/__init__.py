"""From a partial scan to a fitted asset."""
