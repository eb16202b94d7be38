"""The jobs of a run whose inputs are streamed, here or on a cluster."""
