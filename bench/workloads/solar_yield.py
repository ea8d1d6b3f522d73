"""Power of a tilted solar array from time and weather: degree trigonometry, masks and a lookup
table.
"""

import numpy as np

CLEARNESS_EDGES = (0.2, 0.4, 0.6, 0.75)
DIFFUSE_FRACTION = np.array([0.98, 0.88, 0.58, 0.30, 0.17])


def cosd(angle):
    return np.cos(np.radians(angle))


def sind(angle):
    return np.sin(np.radians(angle))


def cos_incidence(latitude, declination, hour_angle):
    c = sind(latitude) * sind(declination) + cosd(latitude) * cosd(declination) * cosd(hour_angle)
    return np.clip(c, -1, 1)


def cell_temperature(poa, temp_air, wind=1.0, a=-3.5, b=-0.07):
    return temp_air + poa * np.exp(a + b * wind)


def setup(scale: int) -> tuple:
    n = {1: 1_440, 2: 260_000}[scale]
    rng = np.random.default_rng(102)
    day = np.linspace(0.013, 364.71, n)
    weather = {
        "clearness": rng.uniform(0.1, 0.82, n),
        "temp_air": 12 - 10 * np.cos(2 * np.pi * day / 365) + rng.normal(0, 2, n),
        "wind": rng.gamma(2.0, 1.5, n),
    }
    weather["clearness"][::97] = np.nan
    system = {"latitude": 46.3, "tilt": 30, "p_stc": 5200.0, "gamma": -0.004, "ac_limit": 4300}
    return day, weather, system


def kernel(day, weather, system):
    declination = 23.45 * sind(360 * (284 + day) / 365)
    hour_angle = 360 * (day % 1) - 180
    cos_zenith = cos_incidence(system["latitude"], declination, hour_angle)
    cos_aoi = cos_incidence(system["latitude"] - system["tilt"], declination, hour_angle)
    zenith = np.degrees(np.arccos(cos_zenith))
    with np.errstate(invalid="ignore", divide="ignore"):
        airmass = 1 / (cos_zenith + 0.50572 * (96.07995 - zenith) ** -1.6364)
    airmass[zenith > 87] = np.nan

    kt = np.nan_to_num(weather["clearness"], nan=0.5)
    ghi = 1361 * kt * np.maximum(cos_zenith, 0)
    dhi = ghi * DIFFUSE_FRACTION[np.digitize(kt, CLEARNESS_EDGES)]
    beam = (ghi - dhi) * np.maximum(cos_aoi, 0) / np.maximum(cos_zenith, 0.05)
    sky = dhi * (1 + cosd(system["tilt"])) / 2
    ground = ghi * system.get("albedo", 0.2) * (1 - cosd(system["tilt"])) / 2
    poa = (beam + sky + ground) * (1.02 - 0.012 * airmass)
    poa[np.isnan(poa)] = 0.0

    t_cell = cell_temperature(poa, weather["temp_air"], wind=weather["wind"])
    dc = system["p_stc"] * poa / 1000 * (1 + system["gamma"] * (t_cell - 25))
    ac = np.minimum(0.96 * dc, system["ac_limit"])
    return ac, ac.mean(), np.count_nonzero(poa > 800)
