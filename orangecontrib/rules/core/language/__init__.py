"""The rule language: its words, and reading, printing and editing its text."""
