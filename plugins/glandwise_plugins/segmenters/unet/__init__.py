"""The small U-Net behind `pretrained` and `learned`. Only its training needs torch."""
