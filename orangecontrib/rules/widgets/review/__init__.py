"""The views of the Relabel Review widget."""
