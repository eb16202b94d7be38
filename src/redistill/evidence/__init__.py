"""What is known of each row's true class, and the one posterior that follows from it."""
