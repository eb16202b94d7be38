"""Ways to train on noisy labels."""
