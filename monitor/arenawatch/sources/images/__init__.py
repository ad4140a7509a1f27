"""Folders of pictures, and TIFF stacks."""
