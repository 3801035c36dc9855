import sys

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate

from eigenlens.plugin.core.images import IntensityScale, Source, browser_can_show
from support.decoding import errors, read, read_thumbnails, read_together, reason, sources


def dataset(**attributes):
    made = Dataset()
    made.update(attributes)
    return made


def save_dicom(path, values, photometric="MONOCHROME2", bits=12, syntax=None, frame=None, **attributes):
    scan = dataset(SOPClassUID=uid.CTImageStorage, SOPInstanceUID="1.2.3", **attributes)
    scan.set_pixel_data(values, photometric, bits, generate_instance_uid=False)
    if syntax:
        scan.file_meta.TransferSyntaxUID = syntax
    if frame:
        scan.PixelData = encapsulate([bytes(frame)])
    scan.save_as(path, enforce_file_format=True)
    return path


def voi_table(levels, first=0):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [len(levels), first, 12])
    table.add_new("LUTData", "OW", np.array(levels, "<u2").tobytes())
    return table


def window(low, high):
    return {"WindowCenter": (low + high + 1) / 2, "WindowWidth": high - low + 1}


@pytest.fixture
def stored(grey):
    return grey.astype(np.uint16) * 16


HOUNSFIELD = np.array([[-1000, -160, 40, 140, 240, 1000]])


def save_three_ways(folder, **windows):
    rescale = {"RescaleSlope": 0.5, "RescaleIntercept": -1024}
    values = ((HOUNSFIELD + 1024) * 2).astype(np.uint16)
    groups = dataset(
        PixelValueTransformationSequence=[dataset(**rescale)], FrameVOILUTSequence=[dataset(**windows)]
    )
    return [
        save_dicom(folder / "signed", HOUNSFIELD.astype(np.int16), **windows),
        save_dicom(folder / "rescaled", values, **windows, **rescale),
        save_dicom(folder / "enhanced", values, SharedFunctionalGroupsSequence=[groups]),
    ]


def test_rescale_and_window(tmp_path):
    paths = save_three_ways(tmp_path, WindowCenter=40, WindowWidth=400)

    assert [read(path).ravel().tolist() for path in paths] == [[0, 0, 128, 192, 255, 255]] * 3
    assert not browser_can_show(str(paths[0]))


def test_a_slice_is_the_same_whatever_its_presets(tmp_path):
    presets = [([40, -600], [400, 1500]), ([-600, 40], [1500, 400]), (40, 400), (None, None)]
    paths = [
        save_dicom(tmp_path / str(at), HOUNSFIELD.astype(np.int16), WindowCenter=centre, WindowWidth=width)
        for at, (centre, width) in enumerate(presets)
    ]
    lung_to_tissue = np.interp(HOUNSFIELD, [-1350, 239], [0, 255])

    for pixels in [*read_together(*paths), read(paths[0]), read(paths[1])]:
        assert errors(pixels, lung_to_tissue).max() <= 0.51


def test_a_window_that_follows_the_exposure_does_not_hide_it(tmp_path, stored, grey):
    bright = save_dicom(tmp_path / "bright", stored, **window(0, 4080))
    dark = save_dicom(tmp_path / "dark", stored // 4, **window(0, 1020))

    first, second = read_together(bright, dark)

    assert errors(first, grey).max() == 0
    assert errors(second, grey / 4).max() <= 0.51


def test_one_wild_window_flattens_nothing(tmp_path, stored, grey):
    usual = [save_dicom(tmp_path / str(at), stored, **window(0, 4080)) for at in range(3)]
    wild = save_dicom(tmp_path / "wild", stored, **window(0, 65535))

    assert [errors(pixels, grey).max() for pixels in read_together(wild, *usual)] == [0] * 4


def test_radiographs_of_different_depths_look_alike(tmp_path, grey):
    paths = [
        save_dicom(
            tmp_path / str(bits), grey * np.uint16(gain), bits=bits, Modality="DX", **window(0, 255 * gain)
        )
        for bits, gain in [(10, 4), (15, 128)]
    ]

    assert [errors(pixels, grey).max() for pixels in read_together(*paths)] == [0, 0]


def test_ct_has_one_scale_at_any_depth(tmp_path, stored):
    paths = [
        save_dicom(tmp_path / str(bits), stored, bits=bits, Modality="CT", **window(0, white))
        for bits, white in [(12, 2000), (16, 4000)]
    ]

    assert np.array_equal(*read_together(*paths))


@pytest.mark.parametrize("is_enhanced", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_a_lookup_table_gives_the_range_and_the_polarity(tmp_path, stored, is_enhanced, step):
    levels = np.interp(np.arange(500, 2500), [1000, 2000], [0, 4095][::step])
    voi = {"VOILUTSequence": [voi_table(levels, first=500)]}
    if is_enhanced:
        voi = {"PerFrameFunctionalGroupsSequence": [dataset(FrameVOILUTSequence=[dataset(**voi)])]}

    pixels = read(save_dicom(tmp_path / "a", stored, **voi))

    assert errors(pixels, np.interp(stored, [1000, 2000], [0, 255][::step])).max() <= 0.51


def test_a_sigmoid_window_is_not_cut_short(tmp_path, stored):
    path = save_dicom(tmp_path / "a", stored, WindowCenter=2000, WindowWidth=1000, VOILUTFunction="SIGMOID")

    assert errors(read(path), np.interp(stored, [1000, 3000], [0, 255])).max() <= 0.51


@pytest.mark.parametrize(
    ("photometric", "dtype", "fill", "tags"),
    [
        ("MONOCHROME2", np.uint16, 4000, [("PixelPaddingValue", "US", 4000)]),
        ("MONOCHROME1", np.uint16, 0, [("PixelPaddingValue", "US", 0)]),
        ("MONOCHROME2", np.int16, -100, [("PixelPaddingValue", "US", 2**16 - 100)]),
        (
            "MONOCHROME2",
            np.uint16,
            3500,
            [("PixelPaddingValue", "US", 4000), ("PixelPaddingRangeLimit", "US", 3000)],
        ),
        ("MONOCHROME2", np.uint8, 255, [("PixelPaddingValue", "US", 255)]),
        ("MONOCHROME1", np.uint8, 0, [("PixelPaddingValue", "US", 0)]),
    ],
)
def test_padding_is_black_and_leaves_the_scale_alone(tmp_path, grey, photometric, dtype, fill, tags):
    bits, gain = (8, 1) if dtype == np.uint8 else (16, 4)
    values = grey.clip(1, 254).astype(dtype) * gain
    bare = save_dicom(tmp_path / "bare", values, photometric, bits)
    padded = np.pad(values, ((40, 0), (0, 0)), constant_values=fill)
    scan = dcmread(save_dicom(tmp_path / "padded", padded, photometric, bits))
    for tag in tags:
        scan.add_new(*tag)
    scan.save_as(tmp_path / "padded")

    pixels = read(tmp_path / "padded")

    assert pixels[:40].max() == 0
    assert np.array_equal(pixels[40:], read(bare))


def test_dose_grids_are_compared_in_gray(tmp_path, stored):
    def dose(name, values, scaling):
        return save_dicom(tmp_path / name, values, bits=16, Modality="RTDOSE", DoseGridScaling=scaling)

    full, finer, half = read_together(
        dose("full", stored, 0.01), dose("finer", stored * 10, 0.001), dose("half", stored, 0.005)
    )

    assert np.ptp(full) > 127
    assert errors(finer, full).max() <= 1
    assert errors(half, full / 2).max() <= 1


def read_as_0_1_0(path, ranges=None):
    """Read with a scale in the form in which that release stored it."""
    scale = IntensityScale.from_json(ranges and {"ranges": ranges})
    shape = dcmread(path).pixel_array.shape
    return read_thumbnails(sources([path]), shape, scale=IntensityScale.from_json(scale.to_json())).pixels[:][
        0
    ]


def test_runs_of_0_1_0_go_on_reading_through_each_first_window(tmp_path, stored):
    paths = save_three_ways(tmp_path, WindowCenter=[40, -600], WindowWidth=[400, 1500])
    sigmoid = save_dicom(
        tmp_path / "a", stored, WindowCenter=2000, WindowWidth=1000, VOILUTFunction="SIGMOID"
    )
    table = save_dicom(tmp_path / "b", stored, VOILUTSequence=[voi_table(range(4095, -1, -1))])

    assert [read_as_0_1_0(path).ravel().tolist() for path in paths] == [[0, 0, 128, 192, 255, 255]] * 3
    assert errors(read_as_0_1_0(sigmoid), 255 / (1 + np.exp(-4 * (stored - 2000.0) / 1000))).max() <= 0.51
    assert errors(read_as_0_1_0(table), 255 - stored * (255 / 4095)).max() <= 0.51


@pytest.mark.parametrize(("ranges", "white"), [({"dicom RTDOSE": [0, 8191]}, 8191), (None, 4095)])
def test_runs_of_0_1_0_keep_their_units(tmp_path, stored, ranges, white):
    path = save_dicom(tmp_path / "a", stored, Modality="RTDOSE", DoseGridScaling=0.001)

    assert errors(read_as_0_1_0(path, ranges), stored * (255 / white)).max() <= 0.51


def test_without_a_window_rescaled_values_share_one_scale(tmp_path, stored):
    signed = save_dicom(tmp_path / "signed", stored.astype(np.int16) // 2 - 1024)
    rescaled = save_dicom(tmp_path / "rescaled", stored, RescaleSlope=0.5, RescaleIntercept=-1024)
    dark = save_dicom(tmp_path / "dark", stored // 4, RescaleSlope=0.5, RescaleIntercept=-1024, WindowWidth=0)

    first, second, third = read_together(signed, rescaled, dark)

    assert np.array_equal(first, second)
    assert first.max() > 250
    assert errors(third, first / 4).max() <= 1


@pytest.mark.parametrize("voi", [{}, window(0, 4095)])
def test_monochrome1_is_inverted(tmp_path, stored, grey, voi):
    assert errors(read(save_dicom(tmp_path / "a", 4095 - stored, "MONOCHROME1", **voi)), grey).max() <= 1


def test_another_modality_does_not_change_a_scans_scale(tmp_path, stored):
    scan = save_dicom(tmp_path / "scan", stored, Modality="CT")
    dose = save_dicom(tmp_path / "dose", stored, Modality="RTDOSE", RescaleSlope=500, RescaleIntercept=0)
    np.testing.assert_array_equal(
        read_thumbnails([Source(str(scan)), Source(str(dose))], (16, 16)).pixels[:1],
        read_thumbnails([Source(str(scan))], (16, 16)).pixels[:],
    )


def test_8_bit_files_are_read_as_they_are(tmp_path, photo, grey):
    assert errors(read(save_dicom(tmp_path / "a", grey // 3, bits=8)), grey // 3).max() == 0
    assert errors(read(save_dicom(tmp_path / "b", photo, "RGB", bits=8)), photo).max() == 0
    assert errors(read(save_dicom(tmp_path / "c", np.stack([grey, 255 - grey]), bits=8)), grey).max() == 0


CODECS = {
    uid.JPEGLosslessSV1: lambda bits: imagecodecs.jpeg8_encode(bits, lossless=True, bitspersample=12),
    uid.JPEGExtended12Bit: lambda bits: imagecodecs.jpeg8_encode(bits, 100, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.HTJ2KLossless: lambda bits: imagecodecs.htj2k_encode(bits, reversible=True),
    uid.DeflatedExplicitVRLittleEndian: lambda bits: None,
}


@pytest.mark.filterwarnings("ignore:End of file reached")
@pytest.mark.parametrize("syntax", CODECS, ids=lambda syntax: syntax.keyword)
def test_compression_changes_nothing_and_truncation_fails(tmp_path, stored, syntax):
    values = stored.astype(np.int16) - 2040
    frame = CODECS[syntax](values.view(np.uint16) & 0xFFF)
    path = save_dicom(tmp_path / "packed", values, syntax=syntax, frame=frame)
    plain = save_dicom(tmp_path / "plain", values)

    assert errors(read(path), read(plain)).max() <= (syntax == uid.JPEGExtended12Bit)
    for whole in (path, plain):
        whole.write_bytes(whole.read_bytes()[:-2000])
        assert "truncated" in reason(whole)


def test_an_old_file_without_a_preamble(tmp_path, stored, grey):
    scan = dcmread(save_dicom(tmp_path / "a", stored))
    scan.preamble = None
    del scan.file_meta
    scan.save_as(tmp_path / "old", implicit_vr=True)

    assert errors(read(tmp_path / "old"), grey).max() <= 1


def test_reasons(tmp_path, stored, monkeypatch):
    video = save_dicom(tmp_path / "video", stored, syntax=uid.MPEG4HP41, frame=b"film")
    report = dcmread(save_dicom(tmp_path / "scan", stored))
    del report.Rows, report.PixelData
    report.save_as(tmp_path / "report")

    assert "MPEG-4" in reason(video)
    assert "holds no image" in reason(tmp_path / "report")
    monkeypatch.setitem(sys.modules, "pydicom", None)
    assert 'pip install ".[dicom]"' in reason(tmp_path / "scan")
