"""The country at a place, found offline.

Time zones end at national borders, so the zone that holds a point names its country. That is right up to the
border, which the nearest town is not.
"""

from functools import cache

import pytz
import tzfpy

# The north of Vietnam shares Thailand's zone. The line on which longitude and latitude add up to this
# runs through Laos, between the two.
THAILAND_TO_VIETNAM = 122.8


def country_at(longitude: float, latitude: float) -> str | None:
    """Name the country or territory in English. There is none on the high seas."""
    zone = tzfpy.get_tz(longitude, latitude)
    if zone == "Asia/Bangkok" and longitude + latitude > THAILAND_TO_VIETNAM:
        zone = "Asia/Ho_Chi_Minh"
    return _countries_by_zone().get(zone)


@cache
def _countries_by_zone() -> dict[str, str]:
    return {
        zone: pytz.country_names[code] for code, zones in pytz.country_timezones.items() for zone in zones
    }
