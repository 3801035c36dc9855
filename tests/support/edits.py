"""The ways in which a picture comes to be copied. Each takes a Pillow image and a random generator."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps


def original(seed, size=(200, 150)):
    """A picture with blotches of all sizes, as photos have."""
    rng = np.random.default_rng(seed)
    layers = (
        Image.fromarray(
            (rng.integers(0, 200, (side, side, 1)) + rng.integers(0, 56, (side, side, 3))).astype(np.uint8)
        )
        for side in (3, 6, 12, 24, 48)
    )
    levels = np.mean([np.asarray(layer.resize(size, Image.Resampling.BICUBIC)) for layer in layers], axis=0)
    return Image.fromarray((128 + 1.5 * (levels - 128)).clip(0, 255).astype(np.uint8))


def save_all(folder, images, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:05}{suffix}" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        image.save(path)
    return paths


def resized(image, rng):
    return image.resize(
        [round(side * rng.uniform(0.4, 1.5)) for side in image.size], Image.Resampling.BICUBIC
    )


def recompressed(image, rng):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(rng.integers(20, 60)))
    return Image.open(file)


def cropped(image, rng):
    left, top, right, bottom = rng.uniform(0, 0.15, 4) * (image.size * 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


def shifted(image, rng):
    return image.rotate(0, translate=(rng.uniform(-0.15, 0.15, 2) * image.size).round().tolist())


def letterboxed(image, rng):
    return ImageOps.pad(
        image, (round(image.width * rng.uniform(1.2, 1.8)), image.height), color=rng.choice(["black", "gray"])
    )


def mirrored(image, rng):
    return ImageOps.mirror(image) if rng.random() < 0.7 else ImageOps.flip(image)


def turned(image, rng):
    return image.rotate(90 * int(rng.integers(1, 4)), expand=True)


def rotated(image, rng):
    return image.rotate(rng.uniform(-25, 25), Image.Resampling.BILINEAR)


def recoloured(image, rng):
    gains = rng.uniform(0.6, 1.3, 3)
    channels = [
        band.point(lambda level, gain=gain: level * gain)
        for band, gain in zip(image.split(), gains, strict=True)
    ]
    return ImageEnhance.Color(Image.merge("RGB", [channels[band] for band in rng.permutation(3)])).enhance(
        rng.uniform(0, 1.5)
    )


def exposed(image, rng):
    gamma = rng.uniform(0.7, 1.4)
    return ImageEnhance.Brightness(image.point(lambda level: 255 * (level / 255) ** gamma)).enhance(
        rng.uniform(0.55, 1.45)
    )


def captioned(image, rng):
    image, height = image.copy(), image.height * rng.uniform(0.08, 0.15)
    draw, top = ImageDraw.Draw(image), rng.choice([0, 0.4, 1]) * (image.height - height)
    if rng.random() < 0.5:
        draw.rectangle((0, top, image.width, top + height), fill="black")
    draw.text(
        (image.width * 0.05, top),
        f"Photo {rng.integers(10**6)} stock",
        "white",
        ImageFont.load_default(height * 0.8),
    )
    return image


EDITS = [
    resized,
    recompressed,
    cropped,
    shifted,
    letterboxed,
    mirrored,
    turned,
    rotated,
    recoloured,
    exposed,
    captioned,
]
