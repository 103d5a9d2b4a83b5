"""The WDR FACE benchmark: which tone mapper lets a detector find faces."""

from hdrjax.faces.composition import compose
from hdrjax.faces.dataset import FaceImage, load_dataset
from hdrjax.faces.detectors import DETECTORS, Detector, load_detector
from hdrjax.faces.experiment import benchmark
from hdrjax.faces.inspection import Inspection, inspect
from hdrjax.faces.results import Results
from hdrjax.faces.scores import Curve, Detections, accuracy, count
from hdrjax.faces.significance import Comparison

__all__ = [
    "DETECTORS",
    "Comparison",
    "Curve",
    "Detections",
    "Detector",
    "FaceImage",
    "Inspection",
    "Results",
    "accuracy",
    "benchmark",
    "compose",
    "count",
    "inspect",
    "load_dataset",
    "load_detector",
]
