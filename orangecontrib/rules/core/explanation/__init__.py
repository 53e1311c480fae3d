"""Why rows got their classes: in numbers, in words, and case by case."""
