"""The inks of an imaginary e-ink panel, and an imaginary maker's catalog of threads."""

import colorsys
from pathlib import Path

# Each ink as it looks, and the color that stands for it: black, white, yellow, red, blue and green.
INKS = ("1c1e24=000000", "d8dad4=ffffff", "d6c62e=ffff00", "962420=ff0000", "244696=0000ff", "30663e=00ff00")

# Each family of threads has a hue in degrees, and a saturation.
FAMILIES = {
    "Red": (358, 0.70),
    "Coral": (10, 0.65),
    "Orange": (20, 0.75),
    "Peach": (22, 0.40),
    "Walnut": (30, 0.28),
    "Gold": (44, 0.70),
    "Linen": (36, 0.12),
    "Olive": (70, 0.40),
    "Green": (130, 0.40),
    "Teal": (178, 0.45),
    "Sky": (202, 0.60),
    "Blue": (226, 0.55),
    "Violet": (268, 0.35),
    "Plum": (310, 0.30),
    "Rose": (340, 0.50),
    "Gray": (0, 0.0),
}
LIGHTNESS_BY_SHADE = {
    "Palest": 0.9,
    "Pale": 0.78,
    "Light": 0.66,
    "Medium": 0.53,
    "Deep": 0.4,
    "Dark": 0.27,
    "Darkest": 0.14,
}


def write(samples: Path) -> None:
    (samples / "inks.txt").write_text("\n".join(INKS) + "\n")

    lines = ["GIMP Palette", "Name: Sample threads", "#", "  0   0   0\t100 Black", "255 255 255\t101 White"]
    for family_number, (family, (hue, saturation)) in enumerate(FAMILIES.items()):
        for shade_number, (shade, lightness) in enumerate(LIGHTNESS_BY_SHADE.items()):
            color = colorsys.hls_to_rgb(hue / 360, lightness, saturation)
            levels = " ".join(f"{round(255 * channel):3}" for channel in color)
            code = 200 + 10 * family_number + shade_number
            lines.append(f"{levels}\t{code} {shade} {family}")
    (samples / "threads.gpl").write_text("\n".join(lines) + "\n")
