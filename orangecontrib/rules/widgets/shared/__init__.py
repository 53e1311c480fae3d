"""Bases, Qt models and plots that widgets use. Widget discovery skips this package."""
