"""Solvers and feature maps, which know nothing of noise, class names or files."""
