"""Your own probabilities, soft labels, batches, planted faults and serving."""
