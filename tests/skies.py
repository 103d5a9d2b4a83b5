"""Synthetic 360° panoramas for the tests."""

import numpy as np
from scipy.ndimage import gaussian_filter

HEIGHT, WIDTH = 256, 512
LATITUDE = (90 - (np.arange(HEIGHT)[:, None] + 0.5) / HEIGHT * 180) * np.pi / 180
LONGITUDE = ((np.arange(WIDTH) + 0.5) / WIDTH * 360 - 180) * np.pi / 180
AREA = np.cos(LATITUDE) / (np.cos(LATITUDE).sum() * WIDTH)


def degrees_from(latitude, longitude):
    up, around = np.radians([latitude, longitude])
    level = np.cos(LATITUDE) * np.cos(up) * np.cos(LONGITUDE - around)
    return np.degrees(np.arccos(np.clip(level + np.sin(LATITUDE) * np.sin(up), -1, 1)))


def mean(image):
    return np.sum(AREA * (image @ [0.2126, 0.7152, 0.0722]))


def _pattern(seed, size):
    """Noise that runs on around the sphere, and fades at the poles."""
    noise = np.random.default_rng(seed).normal(size=(HEIGHT, WIDTH))
    noise = gaussian_filter(noise, size, mode="wrap")
    return (noise / noise.std() * np.cos(LATITUDE))[..., None]


def _landscape(sky, ground, seed):
    is_sky = LATITUDE[..., None] > 0.08 + 0.04 * _pattern(seed + 1, 8)
    return np.where(is_sky, sky, ground).astype(np.float32)


def sunny(latitude=40, longitude=100, seed=0):
    """A blue sky with glare around a sun of strength 2, over ground with hard shadows."""
    away = degrees_from(latitude, longitude)[..., None]
    sky = np.array([0.06, 0.11, 0.24]) * (2 - np.sin(LATITUDE))[..., None] + 14 / (1 + away) ** 1.5
    lit = np.where(_pattern(seed, 4) > 0.7, 0.2, 1) * 2 ** (0.4 * _pattern(seed + 2, 1))
    scene, disc = _landscape(sky, lit * [0.15, 0.13, 0.05], seed), away < 0.7
    return np.float32(scene + disc * 2 * mean(scene) / np.sum(AREA * disc[..., 0]))


def overcast(seed=0):
    """An even sky, which clips overhead, over ground with no shadows."""
    sky = (0.6 + 0.8 * np.sin(LATITUDE))[..., None] * 2 ** (0.1 * _pattern(seed, 12))
    ground = 2 ** (0.25 * _pattern(seed + 2, 2)) * [0.06, 0.07, 0.04]
    return _landscape(sky * [0.95, 1, 1.06], ground, seed)


def photo(scene):
    """Through the median camera's curve."""
    clipped = np.minimum(scene, 1)
    return np.round(255 * 1.15 * clipped / (clipped + 0.15)).astype(np.uint8)
