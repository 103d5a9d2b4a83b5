"""The `panorama` preset, which restores the sun and the lamps of a 360° photo."""
