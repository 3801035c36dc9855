"""What a FiftyOne user would write in place of the features that have no benchmark of their own."""

import fiftyone as fo
import numpy as np
import pandas as pd
import torch
from captum.attr import LayerGradCam
from PIL import Image, ImageStat
from scipy.stats import ks_2samp
from sklearn.decomposition import PCA
from torch import nn

from eigenlens.plugin.core.runtime.backbones import load_timm

from .edge_cases import resnet

MODEL = "resnet18.a1_in1k"


def _set_components(dataset: fo.Dataset, vectors: np.ndarray) -> None:
    for number, column in enumerate(PCA(15).fit_transform(vectors).T, start=1):
        dataset.set_values(f"pc_{number:02}", column.tolist())


def _tensor(path: str, side: int) -> torch.Tensor:
    return (
        torch.tensor(np.asarray(Image.open(path).convert("RGB").resize((side, side)))).permute(2, 0, 1) / 255
    )


def autoencoder(dataset: fo.Dataset) -> None:
    """Train layers as wide as the fast preset's, for as many steps, with PyTorch's defaults."""
    images = torch.stack([_tensor(path, 64) for path in dataset.values("filepath")])

    def layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU())

    def up(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Upsample(scale_factor=2), layer(inputs, outputs))

    encoder = nn.Sequential(
        nn.PixelUnshuffle(4), layer(48, 32), layer(32, 64, 2), layer(64, 128, 2), nn.AvgPool2d(2)
    )
    decoder = nn.Sequential(
        up(128, 128), up(128, 64), up(64, 32), nn.Conv2d(32, 48, 3, 1, 1), nn.PixelShuffle(4)
    )
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 2e-3)
    for _ in range(min(max(50 * (len(images) // 40), 300), 1500)):
        batch = images[torch.randint(len(images), (32,))]
        optimizer.zero_grad()
        (decoder(encoder(batch)) - batch).square().mean().backward()
        optimizer.step()
    with torch.no_grad():
        _set_components(
            dataset, torch.cat([encoder(batch).flatten(1) for batch in images.split(256)]).numpy()
        )


def embeddings(dataset: fo.Dataset) -> None:
    """Use `compute_embeddings`, then scikit-learn."""
    _set_components(dataset, dataset.compute_embeddings(resnet(), batch_size=16))


def comparison(dataset: fo.Dataset) -> None:
    """Test brightness and contrast, and count the classes. It makes no pictures and scores no sample."""
    sides = []
    for view in (dataset.match_tags("train"), dataset.match_tags("val")):
        view.count_values("ground_truth.label")
        stats = (ImageStat.Stat(Image.open(path).convert("L")) for path in view.values("filepath"))
        sides.append([(stat.mean[0], stat.stddev[0]) for stat in stats])
    ks_2samp(*map(np.array, sides))


def exif(dataset: fo.Dataset) -> None:
    """Read the camera and the time with Pillow."""
    tags = [Image.open(path).getexif() for path in dataset.values("filepath")]
    dataset.set_values("camera", [str(found.get(272)) for found in tags])
    dataset.set_values("time", [str(found.get_ifd(0x8769).get(36867)) for found in tags])


def saliency(dataset: fo.Dataset) -> None:
    """Save Captum's Grad-CAM on each sample. It compares nothing with the annotations."""
    network = load_timm(MODEL)
    for sample in dataset.iter_samples(autosave=True):
        image = _tensor(sample.filepath, 224)[None]
        weights = LayerGradCam(network, network.layer4).attribute(image, int(network(image).argmax()))
        sample["heatmap"] = fo.Heatmap(map=weights[0, 0].detach().numpy())


def difficulty(dataset: fo.Dataset) -> None:
    """Compare two fields of predictions with the labels."""
    truth, *guesses = map(
        np.array, dataset.values([f"{name}.label" for name in ("ground_truth", "early", "late")])
    )
    dataset.set_values("share_right", np.mean([guess == truth for guess in guesses], axis=0).tolist())


def error_profile(dataset: fo.Dataset) -> None:
    """Average the errors by decile of one field."""
    weights, right = dataset.values(["weight", "judged"])
    pd.Series(right, dtype=float).groupby(pd.qcut(weights, 10), observed=True).mean()
    dataset.set_values("error", [float(not value) for value in right])


def position_bias(dataset: fo.Dataset) -> None:
    """Map the recall on a grid, and give each object its cell's."""
    boxes, verdicts = dataset.values(
        [f"objects.detections.{name}" for name in ("bounding_box", "matched")], unwind=True
    )
    x, y = ((np.reshape(boxes, (-1, 4))[:, :2] + np.reshape(boxes, (-1, 4))[:, 2:] / 2) * 5).astype(int).T
    recalls = pd.Series(np.equal(verdicts, "tp")).groupby([x, y]).transform("mean")
    dataset.set_values("objects.detections.recall", [[value] for value in recalls])
