"""Training ShapeMatcher's networks. The letters are those of `shapekin.matcher.networks`."""
