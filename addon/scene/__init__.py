"""The layer between Blender's objects and the arrays that travel to the server."""
