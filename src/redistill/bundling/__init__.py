"""A run's model as one ONNX graph of standard operators, which needs no Python."""
