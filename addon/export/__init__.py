"""Parts for a game engine: Cut at Borders and Export Parts."""

from . import cutting, exporting, panel

CLASSES = tuple(each for module in (cutting, exporting, panel) for each in module.CLASSES)
