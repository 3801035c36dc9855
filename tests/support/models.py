"""Tiny models with planted behaviour, and datasets on which it shows."""

import fiftyone as fo
import numpy as np
import torch
from fiftyone.utils.torch import ClassifierOutputProcessor, TorchImageModel, TorchImageModelConfig

from support.datasets import HOSTILE, dataset_of, write_images

SIDE = 32
LEVELS = dict(zip([HOSTILE[0], HOSTILE[2], "light", "bright"], [40, 100, 160, 220], strict=True))
"""Each class has its own level of red."""


class ReadsRed(torch.nn.Module):
    """Chooses the class whose level is nearest to the mean of the red channel."""

    def forward(self, images):
        red = 255 * images[:, 0].mean(dim=(1, 2))
        return -(red[:, None] - torch.tensor(list(LEVELS.values()))).abs() / 10


def red_dataset(folder, count=40):
    """Green and blue are 220 everywhere, so without red only "bright" keeps its level."""
    labels = [list(LEVELS)[number % 4] for number in range(count)]
    images = np.full((count, SIDE, SIDE, 3), 220, np.uint8)
    images[..., 0] = np.reshape(
        [LEVELS[label] + number // 4 for number, label in enumerate(labels)], (-1, 1, 1)
    )
    return dataset_of(
        write_images(folder, images),
        number=range(count),
        ground_truth=[fo.Classification(label=label) for label in labels],
    )


class FiresAtTheTop(torch.nn.Module):
    """Boxes whatever is white as its class 1, and is sure of it only in the upper 40% of the image."""

    def forward(self, images):
        rows, columns = torch.nonzero(images[0, 0] > 0.9, as_tuple=True)
        box = torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]).float()
        score = 0.9 if rows.float().mean() < 0.4 * images.shape[2] else 0.1
        return [{"boxes": box[None], "labels": torch.tensor([1]), "scores": torch.tensor([score])}]


def lamp_dataset(folder):
    """White lamps on a 5×5 grid: three in each cell of the top two rows, and one in each other."""
    cells = [(row, column) for row, column in np.ndindex(5, 5) for _ in range(3 if row < 2 else 1)]
    images = np.zeros((len(cells), 50, 50), np.uint8)
    for image, (row, column) in zip(images, cells, strict=True):
        image[10 * row : 10 * row + 10, 10 * column : 10 * column + 10] = 255

    def lamps(rows):
        boxes = [
            [fo.Detection(label="lamp", bounding_box=[x / 5, y / 5, 0.2, 0.2])] * (y < rows) for y, x in cells
        ]
        return [fo.Detections(detections=found) for found in boxes]

    rows = [row for row, _ in cells]
    return dataset_of(write_images(folder, images), row=rows, ground_truth=lamps(5), predictions=lamps(2))


class ReadsRegion(torch.nn.Module):
    """A convolutional classifier that sees only the square from `start` to `stop`, in pixels."""

    def __init__(self, start, stop):
        super().__init__()
        self.window = torch.zeros(SIDE, SIDE)
        self.window[start:stop, start:stop] = SIDE**2 / (stop - start) ** 2
        self.pool = torch.nn.AdaptiveAvgPool2d(1)

    def forward(self, images):
        level = self.pool(images * self.window).mean(dim=(1, 2, 3))
        return torch.stack([torch.ones_like(level), 4 * level], dim=1)


def marked_dataset(folder, count=6):
    """A white object in the lower right, which is annotated, and a white mark in the top left corner."""
    images = np.zeros((count, SIDE, SIDE), np.uint8)
    images[:, :8, :8] = images[:, 16:28, 16:28] = 255
    box = [0.5, 0.5, 0.375, 0.375]
    objects = [fo.Detections(detections=[fo.Detection(label="ill", bounding_box=box)]) for _ in images]
    return dataset_of(write_images(folder, images), objects=objects)


def as_fiftyone(module, classes):
    config = {"model": module, "classes": list(classes), "output_processor_cls": ClassifierOutputProcessor}
    return TorchImageModel(TorchImageModelConfig(config | {"image_size": [SIDE, SIDE], "device": "cpu"}))


def add_predictions(dataset, field, is_wrong):
    """Copy `ground_truth`, but for the samples whose `number` makes `is_wrong` true."""
    rows = zip(*dataset.values(["number", "ground_truth.label"]), strict=True)
    dataset.set_values(
        field, [fo.Classification(label="other" if is_wrong(n) else label) for n, label in rows]
    )
