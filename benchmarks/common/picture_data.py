"""Finding the pictures in the folder of test data."""

from pathlib import Path

import numpy as np
from PIL import Image

from quantize.formats import IMAGE_SUFFIXES

REPOSITORY = Path(__file__).parents[2]
SAMPLE_PHOTO = REPOSITORY / "samples/astronaut.png"


def images_by_group(folder: Path) -> dict[str, list[Path]]:
    """Return the images anywhere under a folder, by the name of the subfolder that holds them."""
    groups: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            groups.setdefault(path.parent.name, []).append(path)
    return groups


def all_images(folder: Path) -> list[Path]:
    return [path for group in images_by_group(folder).values() for path in group]


def photographs(folder: Path) -> list[Path]:
    return images_by_group(folder).get("photos", [])


def megapixels(path: Path) -> float:
    width, height = Image.open(path).size
    return width * height / 1e6


def open_rgb(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def plain_png(path: Path) -> Path:
    """Return a copy in the working folder that has no color chunks, so that every tool reads it alike."""
    pixels = np.asarray(Image.open(path).convert("RGBA"))
    is_opaque = pixels[..., 3].min() == 255
    if is_opaque:
        pixels = pixels[..., :3]
    copy = Path(f"{path.stem}.png")
    Image.fromarray(pixels).save(copy)
    return copy
