"""One atomic writer, one codec, and the readers of released formats."""
