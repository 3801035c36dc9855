"""Small photos with known EXIF data."""

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

SYDNEY = (151.2153, -33.8568)
LIMA = (-77.0428, -12.0464)
OSLO = (10.7522, 59.9139)


def write_photo(path, time=None, place=None, make="Acme", model="Pinhole", gps=None):
    """Write a photo taken at `place`, a longitude and a latitude. `gps` overrides single tags."""
    exif = Image.Exif()
    exif[Base.Make], exif[Base.Model] = make, model
    if time:
        exif[IFD.Exif] = {Base.DateTimeOriginal: time}
    if place:
        longitude, latitude = place
        exif[IFD.GPSInfo] = {
            GPS.GPSLongitudeRef: "EW"[longitude < 0],
            GPS.GPSLongitude: _sexagesimal(longitude),
            GPS.GPSLatitudeRef: "NS"[latitude < 0],
            GPS.GPSLatitude: _sexagesimal(latitude),
        } | (gps or {})
    Image.new("RGB", (32, 32), "teal").save(path, exif=exif.tobytes())
    return path


def _sexagesimal(degrees):
    minutes, seconds = divmod(abs(degrees) * 3600, 60)
    return (*divmod(minutes, 60), round(seconds, 4))
