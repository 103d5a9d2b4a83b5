"""The `paper` preset: the method as it was published."""
