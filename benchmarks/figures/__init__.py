"""Whether the figures that a run prints are true."""
