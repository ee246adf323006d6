"""The `learned` segmenter: a small U-Net, its training, and its model file."""
