"""What a rule is: conditions, the model and how it decides, text and evidence."""
