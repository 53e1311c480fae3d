"""RULES-IS: rules grown bottom-up, as the antibodies of an immune network."""
