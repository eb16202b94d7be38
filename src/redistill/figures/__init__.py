"""What is read from a posterior and a delivered model: flags, ranges, the verdict, questions."""
