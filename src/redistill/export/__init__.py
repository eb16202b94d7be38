"""Copies of a source with other labels: corrected by a run, or made wrong on purpose."""

from redistill.export.job import Exported, export

__all__ = ["Exported", "export"]
