"""Video files, and the decoding and encoding that cameras share with them."""
