"""Whether the camera can be trusted, and how far it shakes. Start at `camera_check`."""
