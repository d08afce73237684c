"""PNG and JPEG files, in a folder for each class."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cellfab.host.data.arrays import array_labels
from cellfab.host.data.dataset import Dataset, Schema
from cellfab.host.data.limits import check_limits

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")
_MOST_PIXELS = 1024
"""As many grey values as one sample has room for on the smallest board."""


def common_size(paths: Sequence[Path]) -> tuple[int, int]:
    """The height and width that most of the images have, scaled down to fit a board."""
    sizes = Counter(_grey(path).size for path in paths[:: -(-len(paths) // 25)])
    width, height = sizes.most_common(1)[0][0]
    scale = min(1, (_MOST_PIXELS / (width * height)) ** 0.5)
    return max(1, int(height * scale + 1e-6)), max(1, int(width * scale + 1e-6))


def read_images(paths: Sequence[Path], size: tuple[int, ...]) -> Dataset:
    """Grey images of one size, labelled by their folders."""
    check_limits(str(paths[0].parent), values=len(paths) * size[0] * size[1])
    X = np.empty((len(paths), *size), np.uint8)
    for index, path in enumerate(paths):
        X[index] = np.asarray(_grey(path).resize((size[1], size[0]), Image.Resampling.BILINEAR))
    return Dataset(
        X=X,
        y=array_labels(np.array([path.absolute().parent.name for path in paths], object)),
        schema=Schema(kind="image", shape=size),
        files=list(map(str, paths)),
        file_of=np.arange(len(paths)),
        lines=np.ones(len(paths), int),
        notes=["label: the folder of each image", f"made grey and {size[0]}x{size[1]} (--size)"],
    )


def _grey(path: Path) -> Image.Image:
    """An image as a viewer shows it: upright, and on white where it is transparent."""
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path}: not a readable image ({error}); delete it") from None
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L")
