import sys

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate

from eigenlens.plugin.core.images import Source, browser_can_show
from support.decoding import errors, read, read_thumbnails, read_together, reason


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


@pytest.fixture
def stored(grey):
    return grey.astype(np.uint16) * 16


def test_rescale_and_window(tmp_path):
    hounsfield = np.array([[-1000, -160, 40, 140, 240, 1000]])
    window = {"WindowCenter": [40, -600], "WindowWidth": [400, 1500]}
    rescale = {"RescaleSlope": 0.5, "RescaleIntercept": -1024}
    values = ((hounsfield + 1024) * 2).astype(np.uint16)
    groups = dataset(
        PixelValueTransformationSequence=[dataset(**rescale)], FrameVOILUTSequence=[dataset(**window)]
    )

    paths = [
        save_dicom(tmp_path / "signed", hounsfield.astype(np.int16), **window),
        save_dicom(tmp_path / "rescaled", values, **window, **rescale),
        save_dicom(tmp_path / "enhanced", values, SharedFunctionalGroupsSequence=[groups]),
    ]

    assert [read(path).ravel().tolist() for path in paths] == [[0, 0, 128, 192, 255, 255]] * 3
    assert not browser_can_show(str(paths[0]))


def test_a_sigmoid_window_and_a_lookup_table(tmp_path, stored):
    window = {"WindowCenter": 2000, "WindowWidth": 1000, "VOILUTFunction": "SIGMOID"}
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 12])
    table.add_new("LUTData", "US", list(range(4095, -1, -1)))

    sigmoid = read(save_dicom(tmp_path / "sigmoid", stored, **window))
    reversed_ = read(save_dicom(tmp_path / "table", stored, VOILUTSequence=[table]))

    assert errors(sigmoid, 255 / (1 + np.exp(-4 * (stored - 2000.0) / 1000))).max() <= 0.51
    assert errors(reversed_, 255 - stored * (255 / 4095)).max() <= 0.51


def test_without_a_window_rescaled_values_share_one_scale(tmp_path, stored):
    signed = save_dicom(tmp_path / "signed", stored.astype(np.int16) // 2 - 1024)
    rescaled = save_dicom(tmp_path / "rescaled", stored, RescaleSlope=0.5, RescaleIntercept=-1024)
    dark = save_dicom(tmp_path / "dark", stored // 4, RescaleSlope=0.5, RescaleIntercept=-1024, WindowWidth=0)

    first, second, third = read_together(signed, rescaled, dark)

    assert np.array_equal(first, second)
    assert first.max() > 250
    assert errors(third, first / 4).max() <= 1


@pytest.mark.parametrize("window", [{}, {"WindowCenter": 2048, "WindowWidth": 4096}])
def test_monochrome1_is_inverted(tmp_path, stored, grey, window):
    assert errors(read(save_dicom(tmp_path / "a", 4095 - stored, "MONOCHROME1", **window)), grey).max() <= 1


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
