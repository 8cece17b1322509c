"""One offline HTML page that shows what a library has learned."""

from .writing import write_report

__all__ = ["write_report"]
