"""CN2+: separate and conquer with a beam search, then pruning."""
