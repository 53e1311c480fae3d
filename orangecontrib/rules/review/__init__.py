"""Finding suspect labels, and the decisions that people take about them."""
