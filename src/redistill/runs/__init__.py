"""The job from a dataset to a run folder, and opening one again. No terminals and no HTML."""
