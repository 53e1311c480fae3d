"""How well any learner does on unseen rows, and how two of them differ."""
