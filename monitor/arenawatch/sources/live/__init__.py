"""USB and network cameras."""
