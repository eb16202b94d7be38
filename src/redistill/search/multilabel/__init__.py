"""The search, audit and verdict for rows that have any number of labels."""
