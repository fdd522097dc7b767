"""Example tables. The simulated ones ship with the package; real ones are downloaded once."""

import pandas as pd

from ecobayes.core.sources import download, shipped

GITHUB = "https://raw.githubusercontent.com"
LILAC = (
    f"{GITHUB}/EliGurarie/MiscellaneousLectures/5c0df247ff93672026a753c680897af8434f0338"
    "/lectures/Lab_MCMCwithSTAN/data"
)
LILAC_FILES = {
    "LilacPhenology.csv": "58ce8d3a6d542cfe8d715dda709e461f78713f4e468faaf2af2de656804411c1",
    "LilacLocations.csv": "c9a029318d896b96c0ce65be8698ea0d3a329677d2ba94ad916d3c7d3b6ca86b",
}
COMMON_LILAC = 2


def flowering() -> pd.DataFrame:
    """Simulated first-flowering days at 20 sites, 1975 to 2024, with a break in 2000.

    >>> ecobayes.changepoint(ecobayes.datasets.flowering()).fit()
    """
    return shipped("flowering_simulated.csv")


def lilac() -> pd.DataFrame:
    """First bloom of common lilac at 931 North American stations, 1956 to 1999.

    Columns: station, year, bloom (day of the year), latitude, longitude, elevation (m). Records
    with no bloom day or no station record are left out. Coordinates are as recorded, and most
    look like degrees.minutes, so they may be off by up to 0.4 degrees.

    Credit: Schwartz & Caprio 2003, NOAA/NGDC Data Contribution Series 2003-078; tidied by
    E. Gurarie.

    >>> ecobayes.changepoint(ecobayes.datasets.lilac()).fit()
    """
    records, stations = (
        pd.read_csv(download(f"{LILAC}/{name}", sha256)) for name, sha256 in LILAC_FILES.items()
    )
    common = records[records["SPECIES"] == COMMON_LILAC].dropna(subset="BLOOM")
    # STATION is a number in one file and a name in the other.
    joined = common.merge(stations.drop(columns="STATION"), left_on="STATION", right_on="ID")
    names = {"STATION": "station", "YEAR": "year", "BLOOM": "bloom"}
    names |= {"Lat": "latitude", "Long": "longitude", "Elev": "elevation"}
    return joined[list(names)].rename(columns=names).astype({"bloom": int})
