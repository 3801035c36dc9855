import numpy as np
import pytest
import timm
import torch
from PIL import Image

from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.core.model.networks import opened, timm_classes
from eigenlens.plugin.core.runtime.progress import silent


@pytest.mark.parametrize(
    ("label", "outputs"),
    [
        *[("n01440764", [0]), ("n01440764_tench", [0]), ("tench, Tinca tinca", [0]), ("Tinca tinca", [0])],
        *[("Great_White_Shark", [2]), ("crane", [134, 517]), ("Cardigan", [264]), ("cardigan", [474])],
        *[("0", []), ("tumour", [])],
    ],
)
def test_imagenet_labels_may_be_synsets_or_names(label, outputs):
    assert timm_classes("timm/resnet18.a1_in1k").outputs_of(label) == outputs


def test_a_synset_is_shown_by_its_name():
    classes = timm_classes("resnet18")
    assert list(map(classes.title_of, ["n01440764", "Tinca tinca"])) == ["tench", "Tinca tinca"]


@pytest.mark.parametrize("name", ["nonsense", "resnet18.nonsense", ""])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(InputError, match="timm has no pretrained model"):
        timm_classes(name)


def test_a_timm_module_sees_what_timms_own_transform_gives_and_is_left_as_it_was():
    torch.manual_seed(0)
    module = timm.create_model("test_resnet", num_classes=5)
    coarse = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    image = Image.fromarray(coarse).resize((400, 300), Image.Resampling.BICUBIC)
    expected = timm.data.create_transform(**timm.data.resolve_model_data_config(module))(image)
    seen = []
    module.register_forward_pre_hook(lambda module, inputs: seen.append((module.training, inputs[0][0])))
    with opened(module, None, silent) as network:
        network.probabilities([network.frame(np.asarray(image))])
    [(was_training, inputs)] = seen
    assert (was_training, module.training) == (False, True)
    torch.testing.assert_close(inputs, expected)
