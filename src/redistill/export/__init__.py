"""Copies of a source with other labels: corrected by a run, or made wrong on purpose."""
