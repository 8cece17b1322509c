"""The commands. Each is thin: the work is in `scene`, `labels` and the server."""
