"""Colour science, with a module for each standard or job, and the `Image` record."""
