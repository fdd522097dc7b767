"""18 simulated caribou: ecobayes beside the same equations written directly in PyMC.

python benchmarks/migration.py [warm repeats]

The direct version samples each animal's dates and centres, with nutpie's defaults. It is handed
projected daily means and starting guesses, which ecobayes has to work out. It is stopped at 100 s.
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from timing import side_by_side, stop_after


def ours(path, seed):
    import ecobayes

    fit = ecobayes.migration(pd.read_csv(path)).fit(seed=seed)
    departure = fit.summary("herd_years")["departure"].item()
    print(f"departure {departure:.0f}, converged: {all(note.ok for note in fit.convergence)}")


def direct(path, seed):
    stop_after(100)
    import arviz as az
    import pymc as pm
    import pytensor.tensor as pt

    daily = np.load(path)
    day, place = daily["day"], daily["place"]  # (animal, day, axis)
    n = len(place)
    with pm.Model():
        departure = pm.Normal("departure", 120, 30)
        duration = pm.LogNormal("duration", np.log(20), 1)
        departure_sd = pm.LogNormal("departure_sd", np.log(7), 0.9)
        duration_sd = pm.LogNormal("duration_sd", np.log(7), 0.9)
        leaves = pm.Normal("leaves", departure, departure_sd, shape=n)[:, None]
        takes = pm.Gamma("takes", mu=duration, sigma=duration_sd, shape=n)[:, None]
        centres = []
        for end, guess in (("start", place[:, 0]), ("end", place[:, -1])):
            mean = pm.Normal(f"{end}_mean", guess.mean(axis=0), 200)
            root = pm.LKJCholeskyCov(f"{end}_cov", n=2, eta=1, sd_dist=pm.HalfNormal.dist(100))[0]
            centres.append(pm.MvNormal(end, mean, chol=root, shape=(n, 2), initval=guess)[:, None])
        share = pt.clip((day - leaves) / takes, 0, 1)[..., None]
        expected = centres[0] + share * (centres[1] - centres[0])
        ranging, transit = (pm.HalfNormal(name, 30) for name in ("ranging", "transit"))
        moving = ((share > 0) & (share < 1))[:, 1:]
        memory = pt.switch(moving, 1, pm.Uniform("autocorrelation", 0, 1))
        carried = expected[:, 1:] + memory * (place - expected)[:, :-1]
        pm.Normal("place", carried, pt.switch(moving, transit, ranging), observed=place[:, 1:])
        trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=seed, progressbar=False)
    table = az.summary(trace, ["departure", "duration", "departure_sd", "duration_sd"], round_to=3)
    print(f"departure {table['mean'].iloc[0]:.0f}, R-hat {table['r_hat'].max():.2f}")


def main(repeats):
    import pyproj

    import ecobayes

    tracks = ecobayes.simulate.migration(animals=18, days=(90, 175), fix_hours=8, seed=1)
    to_km = pyproj.Proj(proj="aeqd", lon_0=-110, lat_0=65, units="km")
    plane = pd.DataFrame(np.column_stack(to_km(tracks["longitude"], tracks["latitude"])))
    daily = plane.groupby([tracks["animal"], tracks["timestamp"].dt.day_of_year]).mean()
    with tempfile.TemporaryDirectory() as folder:
        tracks.to_csv(f"{folder}/fixes.csv", index=False)
        day = daily.index.levels[1].to_numpy(float)
        np.savez(f"{folder}/daily.npz", day=day, place=daily.to_numpy().reshape(18, -1, 2))
        commands = {
            "ecobayes": [__file__, "ours", f"{folder}/fixes.csv"],
            "direct PyMC + nutpie": [__file__, "direct", f"{folder}/daily.npz"],
        }
        side_by_side("Migration, 18 simulated caribou", commands, repeats)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [("ours" | "direct") as which, path, seed]:
            {"ours": ours, "direct": direct}[which](path, int(seed))
        case repeats:
            main(int(repeats[0]) if repeats else 1)
