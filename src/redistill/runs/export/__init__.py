"""A corrected copy of a run's source, with a record of each change."""

from redistill.runs.export.job import Exported, export

__all__ = ["Exported", "export"]
