"""The `default` preset, which the shipped model is of."""
