"""Every CUDA path, checked against the CPU and timed: `python -m benchmarks.gpu --help`."""
