"""The parts of Compare Models."""
