"""Finding the blobs that stand out from the background. Start at `segmenter`."""
