"""From regions to features, through the cache."""
