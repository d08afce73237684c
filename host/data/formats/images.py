"""Image files, in any format that Pillow reads."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cellfab.host.data.dataset import Context, Samples
from cellfab.host.data.guesses.samples import background


def load(path: Path, context: Context) -> Samples:
    """One image as a viewer shows it, but grey, and resized to `context.options.size` if set.

    Values run from 0 to 255. Those of a 16-bit image have fractions, so that no bit is lost.
    """
    with Image.open(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if getattr(stored, "n_frames", 1) > 1 and context.options.size:
            context.notes.append(f"{path}: only its first frame is read")
    if image.mode.startswith("I"):
        image = Image.fromarray(np.asarray(image, np.float32) / 257)
    elif image.has_transparency_data:
        colour = background(np.asarray(image.convert("RGBA").convert("LA")))
        image = Image.alpha_composite(Image.new("RGBA", image.size, colour), image.convert("RGBA"))
    image = image if image.mode == "F" else image.convert("L")
    if size := context.options.size:
        image = image.resize((size[1], size[0]), Image.Resampling.BILINEAR)
    return Samples(str(path), np.asarray(image)[None], None, np.ones(1, int), "image")
