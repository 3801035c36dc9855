import fiftyone as fo
import numpy as np
import pytest
import torch

import eigenlens as el
from eigenlens.plugin.core.images.boxes import Region
from support.models import FiresAtTheTop, lamp_dataset


class Wrapped(fo.Model):
    def predict(self, image):
        [found] = FiresAtTheTop()(torch.from_numpy(image).permute(2, 0, 1)[None] / 255)
        left, top, right, bottom = (found["boxes"][0] / len(image)).tolist()
        box = [left, top, right - left, bottom - top]
        lamp = fo.Detection(label="lamp", bounding_box=box, confidence=found["scores"].item())
        other_class = fo.Detection(label="moon", bounding_box=box, confidence=1)
        elsewhere = fo.Detection(label="lamp", bounding_box=[0, 0, 1, 1], confidence=1)
        return fo.Detections(detections=[lamp, other_class, elsewhere])


@pytest.fixture(scope="module")
def lamps(tmp_path_factory):
    dataset = lamp_dataset(tmp_path_factory.mktemp("lamps"))
    dataset.evaluate_detections("predictions", eval_key="eval", progress=False)
    return dataset


@pytest.mark.parametrize("model", [FiresAtTheTop(), Wrapped()])
def test_a_detector_that_fires_only_at_the_top_is_exposed(lamps, model):
    el.compute_position_bias(lamps, model, classes=["nothing", "lamp"], size=50)
    run = el.load_run(lamps, "position")
    np.testing.assert_allclose(run.maps["score"], np.repeat([[0.9], [0.9], [0.1], [0.1], [0.1]], 5, 1), 1e-6)
    assert run.correlations == {"score": pytest.approx(1)}
    expected = [0.9 if row < 2 else 0.1 for row in lamps.values("row")]
    assert lamps.values("position_score") == pytest.approx(expected)
    assert lamps.values("ground_truth.detections.position_score", unwind=True) == pytest.approx(expected)
    assert [trace.type for trace in run.figure().data] == ["heatmap"] * 2


def test_recall_by_position_needs_no_model(lamps):
    run = el.compute_position_bias(lamps.match({"row": {"$lt": 4}}), eval_key="eval")
    np.testing.assert_array_equal(run.maps["recall"], np.repeat([[1], [1], [0], [0], [np.nan]], 5, 1))
    assert run.correlations == {"recall": pytest.approx(1)}
    assert run.ids_in(Region(0, 0.4, 1, 0.6)) == lamps.match({"row": 2}).values("id")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give a detector"),
        ({"eval_key": "absent"}, "Choose one of: eval"),
        ({"eval_key": "eval", "label_field": "predictions"}, "did not evaluate"),
        ({"eval_key": "eval", "class_name": "cat"}, "such as: lamp"),
        ({"model": FiresAtTheTop()}, "classes="),
        ({"model": FiresAtTheTop(), "classes": "cat, dog"}, "not among the model's classes"),
        ({"model": torch.nn.Identity(), "classes": "lamp"}, "torchvision's detectors"),
    ],
)
def test_refusals(lamps, options, message):
    with pytest.raises(el.InputError, match=message):
        el.compute_position_bias(lamps, **options)


def test_a_patches_view_scores_the_source_labels(lamps):
    el.compute_position_bias(lamps.to_patches("ground_truth"), eval_key="eval", key="crops")
    found = [float(row < 2) for row in lamps.values("row")]
    assert lamps.values("ground_truth.detections.crops_recall", unwind=True) == found
