"""The parts of the Adaptive Rule Ensemble widget."""
