"""What the candidates of one search share: features, out-of-fold logits and the noise model."""
