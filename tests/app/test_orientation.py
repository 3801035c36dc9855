import numpy as np
from PIL import Image

from support.datasets import dataset_of
from support.decoding import read

DRAW = """async path => {
    const file = await (await fetch(`/media?filepath=${encodeURIComponent(path)}`)).blob();
    const image = await createImageBitmap(file);
    const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return [image.height, [...canvas.getImageData(0, 0, image.width, image.height).data]];
}"""


def test_every_format_is_turned_as_the_browser_turns_it(app, tmp_path):
    pixels, paths = np.zeros((16, 32, 3), np.uint8), []
    pixels[:8, :8] = 255
    for suffix in ("jpg", "png", "webp", "avif"):
        for orientation in range(1, 9):
            exif = Image.Exif()
            exif[0x0112] = orientation
            paths.append(tmp_path / f"{orientation}.{suffix}")
            Image.fromarray(pixels).save(paths[-1], exif=exif.tobytes())
    app.open(dataset_of(paths), panel=None)

    for path in paths:
        height, shown = app.page.evaluate(DRAW, str(path))
        np.testing.assert_allclose(
            read(path), np.reshape(shown, (height, -1, 4))[..., :3], atol=40, err_msg=path.name
        )
