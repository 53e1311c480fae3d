"""The adaptive rule ensemble: boosted C4.5 trees, pooled, then condensed to a page."""
