"""Labels and second opinions from a language model, on a server that the user names."""
