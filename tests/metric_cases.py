"""The pairs whose scores, by the authors' own code, are stored in the tests of the metrics."""

import images
import numpy as np


def distortions(height, width):
    """A scene in cd/m², and three versions of it: noisy, clipped, and with a colour cast."""
    scene = 200 * images.scene(height, width)
    noise = np.random.default_rng(0).normal(size=scene.shape)
    tests = np.stack([scene * 2 ** (0.1 * noise), np.minimum(scene, 300), scene * [1.2, 1, 0.7]])
    return tests.astype(np.float32), np.stack([scene] * 3)


def flicker(frames, height, width):
    """A pan across a scene, and the same with a flickering level and a drifting colour."""
    scene = 200 * images.scene(height, width + frames)
    clip = np.stack([scene[:, left : left + width] for left in range(frames)])
    time = np.arange(frames)[:, None, None, None]
    gains = (1 + 0.2 * np.sin(2 * time)) * (1 + 0.02 * time * [1, 0, -1])
    return (clip * gains).astype(np.float32), clip


def pictures(height, width):
    """8-bit pictures of a scene at three exposures, and the scene."""
    scene = images.scene(height, width)
    codes = [images.to_codes(gain * scene / (1 + scene)) for gain in (1, 3, 0.1)]
    return np.stack(codes), np.stack([scene] * 3)
