"""A run as one self-contained page."""

from redistill.report.page import render

__all__ = ["render"]
