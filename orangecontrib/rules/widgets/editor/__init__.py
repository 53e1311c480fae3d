"""The parts of Rule Editor."""
