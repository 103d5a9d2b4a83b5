"""A detector's network from an ONNX file."""

from pathlib import Path

import numpy as np
import onnxruntime
from jaxtyping import Float

from hdrjax.core.errors import InputError

PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")
ONLY_FATAL = 4
"""onnxruntime's level of logging. Lesser errors reach the user as exceptions."""


class Graph:
    """A network of one image, whose channels come first or last, with or without a batch axis.

    Attributes:
        size: The width and the height that it takes, if they are fixed.
        other_inputs: The number of axes of each input besides the image, by name.
        outputs: Their names.
    """

    def __init__(self, model: Path | bytes) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the benchmark has a thread for each core
        options.log_severity_level = ONLY_FATAL
        providers = [name for name in onnxruntime.get_available_providers() if name in PROVIDERS]
        self._session = onnxruntime.InferenceSession(model, options, providers)
        inputs = self._session.get_inputs()
        self._image, *others = sorted(inputs, key=lambda each: each.name == "im_info")
        self.other_inputs = {each.name: len(each.shape) for each in others}
        self.outputs = [output.name for output in self._session.get_outputs()]
        shape = self._image.shape
        if len(shape) not in (3, 4) or 3 not in (shape[-3], shape[-1]):
            raise InputError("must take an image of three channels")
        self._planar = shape[-3] == 3
        height, width = shape[-2:] if self._planar else shape[-3:-1]
        self.size = (width, height) if isinstance(width, int) and isinstance(height, int) else None

    def __call__(
        self, image: Float[np.ndarray, "height width 3"], **others: np.ndarray
    ) -> dict[str, np.ndarray]:
        image = np.ascontiguousarray(np.moveaxis(image, -1, 0) if self._planar else image)
        feed = {self._image.name: image[None] if len(self._image.shape) == 4 else image, **others}
        return dict(zip(self.outputs, self._session.run(self.outputs, feed), strict=True))
