"""Non-maximum suppression."""

import cv2
import numpy as np
from jaxtyping import Float, Int

from hdrjax.faces.scores import LEAST_CHANCE, Boxes, Detections


def survivors(
    boxes: Boxes, scores: Float[np.ndarray, " boxes"], overlap: float
) -> Int[np.ndarray, " kept"]:
    """The boxes, surest first, that overlap no surer survivor by more than `overlap`."""
    return np.asarray(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, overlap), int)


def surest(boxes: Boxes, chances: Float[np.ndarray, " boxes"], overlap: float) -> Detections:
    """The `survivors` of the boxes that have any chance to speak of."""
    boxes, chances = boxes[chances >= LEAST_CHANCE], chances[chances >= LEAST_CHANCE]
    kept = survivors(boxes, chances, overlap)
    return Detections(boxes[kept], chances[kept])
