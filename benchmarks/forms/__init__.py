"""Each form of label against its usual peers. Every function returns scores by who was run."""
