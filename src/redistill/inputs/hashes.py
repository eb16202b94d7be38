from redistill.inputs.kinds import row_hashes, source_digest  # noqa: F401
