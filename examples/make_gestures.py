"""Write simulated gesture captures, for following the tutorial without a sensor.

    python examples/make_gestures.py FOLDER [--seed N]

Each file is as an Arduino sketch would log it: a header, 119 rows of accelerometer (g) and
gyroscope (degrees a second) for each gesture, and an empty line after it.
"""

import argparse
from pathlib import Path

import numpy as np

ROWS = 119
GESTURES = {
    # Swings in one gesture, and how far each of the six axes moves.
    "flex": (1.0, [0.5, 0.9, 0.6, 160, 40, 60]),
    "punch": (1.5, [1.2, 0.5, 0.4, 70, 90, 40]),
    "shake": (4.0, [0.8, 0.8, 0.3, 60, 60, 150]),
}


def perform(swings: float, reach: list[float], rng: np.random.Generator) -> np.ndarray:
    """One gesture, at a pace and strength of its own."""
    time = (np.linspace(-1, 1, ROWS) - rng.normal(0, 0.15))[:, None] * rng.uniform(0.8, 1.25)
    motion = np.exp(-4 * time**2) * np.sin(np.pi * swings * time + np.arange(6))
    noise = rng.normal(0, [0.15] * 3 + [15] * 3, (ROWS, 6))
    return motion * reach * rng.uniform(0.5, 1.5, 6) + noise + [0, 0, 1, 0, 0, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Write simulated gesture captures.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in GESTURES:
        if (path := args.folder / f"{name}.csv").exists():
            parser.error(f"{path} exists; choose another folder")
    for name, (swings, reach) in GESTURES.items():
        with (args.folder / f"{name}.csv").open("w") as file:
            print("aX,aY,aZ,gX,gY,gZ", file=file)
            for _ in range(20):
                np.savetxt(file, perform(swings, reach, rng), "%.3f", ",")
                print(file=file)


if __name__ == "__main__":
    main()
