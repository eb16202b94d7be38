"""Ways to train on noisy labels, one in each file."""
