"""Simulated surveys."""

import numpy as np
import pandas as pd

from ecobayes.maths import Array, maths
from ecobayes.messages import whole_number


def occupancy(
    sites: int = 100,
    visits: int = 4,
    *,
    seasons: int = 1,
    species: int = 1,
    occupancy: float = 0.5,
    detection: float = 0.4,
    colonisation: float = 0.2,
    extinction: float = 0.2,
    forest: float = 1.0,
    wind: float = -0.5,
    species_sd: float = 1.0,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulated `site, visit, forest, wind, seen`, from `seen ~ forest` and `detection="wind"`.

    Several `seasons` or `species` add a column. The four probabilities hold where the covariates
    are zero, and `forest` and `wind` are slopes on the logit scale. Species differ with an SD of
    `species_sd` in each intercept, and half that in each slope. `attrs["occupied"]` has the true
    share of sites, by species and season.

    >>> table = ecobayes.simulate.occupancy(seed=1)
    >>> ecobayes.occupancy(table, "seen ~ forest", detection="wind").fit()
    """
    asked = {"sites": sites, "species": species, "seasons": seasons, "visits": visits}
    shape = sites, species, seasons, visits = [whole_number(k, n, 1) for k, n in asked.items()]
    rng, m = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0)), maths()
    rates = {"occupancy": occupancy, "detection": detection}
    rates |= {"colonisation": colonisation, "extinction": extinction} if seasons > 1 else {}
    truth = {f"{part}:Intercept": float(m.logit(rate)) for part, rate in rates.items()}
    truth |= {"occupancy:forest": forest, "detection:wind": wind}

    def by_species(name: str) -> Array:
        sd = species_sd / (1 if name.endswith("Intercept") else 2) * (species > 1)
        return rng.normal(truth[name], sd, species)

    cover, weather = (
        rng.standard_normal((sites, 1)),
        rng.standard_normal((sites, 1, seasons, visits)),
    )
    psi = m.sigmoid(by_species("occupancy:Intercept") + by_species("occupancy:forest") * cover)
    occupied = [rng.random((sites, species)) < psi]
    if seasons > 1:
        gamma, epsilon = (m.sigmoid(by_species(f"{part}:Intercept")) for part in list(rates)[2:])
        for _ in range(seasons - 1):
            occupied.append(rng.random(psi.shape) < np.where(occupied[-1], 1 - epsilon, gamma))
    level, slope = (
        by_species(f"detection:{term}")[:, None, None] for term in ("Intercept", "wind")
    )
    present = np.stack(occupied, axis=2)
    seen = present[..., None] & (rng.random(shape) < m.sigmoid(level + slope * weather))
    site, kind, season, visit = np.indices(shape).reshape(4, -1)
    table = pd.DataFrame({
        "site": 1 + site,
        "species": np.array([f"sp{k + 1:0{len(str(species))}}" for k in range(species)])[kind],
        "season": 1 + season,
        "visit": 1 + visit,
        "forest": cover[site, 0],
        "wind": weather[site, 0, season, visit],
        "seen": seen.ravel().astype(int),
    })  # fmt: skip
    table = table.drop(columns=["species"] * (species == 1) + ["season"] * (seasons == 1))
    table.attrs = {"truth": truth, "occupied": present.mean(axis=0).tolist()}
    return table
