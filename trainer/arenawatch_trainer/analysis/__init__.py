"""Reading and solving a model's equation."""
