"""Video files, through PyAV. Importing this package needs the `video` extra."""

import importlib.util

from hdrjax.core.errors import InputError

if importlib.util.find_spec("av") is None:
    raise InputError('video files need PyAV; run `pip install "hdrjax[video]"`')
