"""From a bracket of exposures to the camera's curve and the light of the scene."""
