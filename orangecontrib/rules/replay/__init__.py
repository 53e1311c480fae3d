"""Recording a learner's own steps, and telling them as frames that can be drawn."""
