"""One process for each camera, and its supervision."""
