"""The job of `redistill train`: a run whose model is a network."""
