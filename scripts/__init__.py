"""Building and testing the extension, and the Blender half of the demo."""
