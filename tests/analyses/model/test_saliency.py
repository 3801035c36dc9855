import sys

import fiftyone as fo
import numpy as np
import pytest

import eigenlens as el
from support.datasets import snapshot
from support.models import SIDE, ReadsRegion, as_fiftyone, marked_dataset


@pytest.fixture
def marked(tmp_path):
    return marked_dataset(tmp_path, 3)


@pytest.mark.parametrize("method", ["auto", "gradients", "occlusion", "fiftyone"])
def test_a_model_that_looks_only_at_a_corner_mark_is_exposed(marked, method):
    def explain(module, key):
        if method == "fiftyone":
            return el.compute_saliency(marked, as_fiftyone(module, "ab"), "objects", size=SIDE, key=key)
        return el.compute_saliency(marked, module, "objects", method=method, size=SIDE, key=key)

    cheat, honest = explain(ReadsRegion(0, 8), "cheat"), explain(ReadsRegion(16, 28), "honest")
    assert cheat.method == {"auto": "grad_cam", "fiftyone": "occlusion"}.get(method, method)
    assert cheat.means == {"iou": 0, "truth_coverage": 0, "coverage": 0}
    assert min(honest.means.values()) > 0.6
    assert honest.chance_coverage == pytest.approx(0.375**2, abs=1e-3)
    heatmap = marked.first().cheat_map
    assert isinstance(heatmap, fo.Heatmap)
    assert (heatmap.map[:8, :8].max(), heatmap.map[12:].max()) == (255, 0)


def test_masks_count_rather_than_boxes_on_images_and_on_crops(marked):
    before = snapshot(marked)
    run = el.compute_saliency(marked, ReadsRegion(16, 28), size=SIDE)
    assert (run.fields, run.means) == (["saliency_map"], {})
    el.delete_run(marked, run.key)
    assert snapshot(marked) == before

    left_half = np.tile([True, False], (2, 1))
    marked.set_values("objects.detections.mask", [[left_half]] * 3)
    semantic = np.zeros((SIDE, SIDE), np.uint8)
    semantic[16:28, 16:22] = 1
    marked.set_values("semantic", [fo.Segmentation(mask=semantic), None, None])
    for field in ("objects", "semantic"):
        run = el.compute_saliency(marked, ReadsRegion(16, 28), field, size=SIDE)
        assert run.means == {"iou": 0.5, "truth_coverage": 1, "coverage": 0.5}
    assert marked.values("saliency_iou") == [0.5, None, None]

    el.compute_saliency(marked.to_patches("objects"), ReadsRegion(0, 8), size=SIDE)
    assert marked.values("objects.detections.saliency_truth_coverage", unwind=True) == [0.125] * 3


def test_the_labelled_class_is_explained_when_asked(marked):
    marked.set_values("truth", [fo.Classification(label="ill"), fo.Classification(label="well"), None])
    run = el.compute_saliency(marked, ReadsRegion(0, 8), label_field="truth", classes="well,ill", size=SIDE)
    assert [sample.saliency_map.map.max() for sample in marked[:2]] == [255, 0]
    assert list(run.skipped) == [marked.last().id]
    assert "1 heatmaps are blank" in run.notes[0]


def test_without_captum_the_message_names_the_extra(marked, monkeypatch):
    monkeypatch.setitem(sys.modules, "captum", None)
    with pytest.raises(el.InputError, match=r"pip install .*\[saliency\]"):
        el.compute_saliency(marked, ReadsRegion(0, 8))


def test_frames_of_a_video_get_their_heatmaps(marked):
    video = fo.Sample("/missing.mp4", metadata=fo.VideoMetadata(total_frame_count=3))
    for number, sample in enumerate(marked, 1):
        video.frames[number] = fo.Frame(filepath=sample.filepath, objects=sample.objects.copy())
    videos = fo.Dataset()
    videos.add_sample(video)
    el.compute_saliency(videos.to_frames(), ReadsRegion(16, 28), "objects", size=SIDE)
    assert videos.values("frames.saliency_iou", unwind=True) == [1] * 3
    assert videos.first().frames[1].saliency_map.map.shape == (32, 32)
