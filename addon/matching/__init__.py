"""Match Scan: from a scan to a fitted copy of the closest asset."""

from . import operators, panel, stock

CLASSES = (*operators.CLASSES, *stock.CLASSES, *panel.CLASSES)
