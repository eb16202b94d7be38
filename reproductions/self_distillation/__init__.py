"""Das and Sanghavi, "Understanding Self-Distillation in the Presence of Label Noise"."""
