"""Synthetic 32 x 32 grey images that have no empty background."""

import numpy as np
from scipy.ndimage import gaussian_filter

SIDE = 32


def textures(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Noise with a grain of four directions and two sizes, at any brightness and contrast."""
    labels = rng.integers(8, size=(count, 1, 1))
    angle = labels % 4 * np.pi / 4 + rng.normal(0, 0.2, labels.shape)
    frequency = np.where(labels < 4, 0.12, 0.18) * rng.lognormal(0, 0.1, labels.shape)
    plane = np.fft.fftfreq(SIDE) + 1j * np.fft.fftfreq(SIDE)[:, None]
    peak = np.exp(-(np.abs(plane - frequency * np.exp(1j * angle)) ** 2) / 0.0032)
    noise = np.fft.fft2(rng.normal(size=(count, SIDE, SIDE)))
    images = np.fft.ifft2(noise * (peak + 0.008 / (np.abs(plane) + 0.02))).real
    images *= rng.uniform(15, 40, labels.shape) / images.std(axis=(1, 2), keepdims=True)
    return _bytes(images + rng.uniform(90, 160, labels.shape)), labels.ravel()


def objects(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Six shapes, light or dark, moved, turned and scaled, on a cloudy and noisy ground."""
    labels = rng.integers(6, size=(count, 1, 1))

    def uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, labels.shape)

    axis = np.arange(SIDE) - SIDE / 2
    plane = axis - uniform(-4, 4) + 1j * (axis[:, None] - uniform(-4, 4))
    plane = plane * np.exp(1j * uniform(-0.3, 0.3)) / uniform(6, 10)
    radius, across, down = np.abs(plane), np.abs(plane.real), np.abs(plane.imag)
    shapes = {
        "disc": radius < 1,
        "square": np.maximum(across, down) < 0.85,
        "diamond": across + down < 1.15,
        "ring": (radius < 1) & (radius > 0.55),
        "cross": (np.maximum(across, down) < 1) & (np.minimum(across, down) < 0.35),
        "triangle": (plane.imag < 0.8) & (across < 0.55 * (plane.imag + 1)),
    }
    contrast = uniform(30, 80) * rng.choice([-1, 1, 1, 1], labels.shape)
    clouds = 120 * gaussian_filter(rng.normal(size=plane.shape), (0, 2, 2))
    ground = uniform(80, 140) + clouds + rng.normal(0, 10, plane.shape)
    return _bytes(ground + contrast * np.choose(labels, list(shapes.values()))), labels.ravel()


def _bytes(images: np.ndarray) -> np.ndarray:
    return images.clip(0, 255).astype(np.uint8)
