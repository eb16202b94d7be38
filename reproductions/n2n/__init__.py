"""The experiments of the N2N supplement: `python -m reproductions.n2n --help`."""
