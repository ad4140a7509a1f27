"""What is known of the empty scene and of a typical body."""
