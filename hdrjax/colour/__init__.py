"""Colour science: primaries, transfer functions and profiles."""
