"""Parts on meshes: storing them as native data, and reading them back or from elsewhere."""
