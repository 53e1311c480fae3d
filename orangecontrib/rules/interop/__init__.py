"""Other models in, exports out, and the scikit-learn adapter."""
