"""Checking the arrays that callers pass."""

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.media.frames import check_size


def checked_pixels(image: object) -> Pixels:
    """Grey (h, w), or (h, w, 3 or 4) with red first. Nothing is copied."""
    if not isinstance(image, np.ndarray):
        hint = ", which is what cv2.imread gives for a file that it cannot read" if image is None else ""
        raise InputError(f"the image must be a NumPy array, not {type(image).__name__}{hint}")
    if image.dtype != np.uint8:
        raise InputError(f"the image must be uint8, from 0 to 255, not {image.dtype}")
    if not image.size or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in {1, 3, 4})):
        raise InputError(f"the image must be RGB (height, width, 3) or grey (height, width), not {image.shape}")
    check_size("the image", image.shape[1], image.shape[0])
    return image[..., 0] if image.shape[2:] == (1,) else image
