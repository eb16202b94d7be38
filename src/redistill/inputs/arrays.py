from redistill.inputs.embeddings import *  # noqa: F403
