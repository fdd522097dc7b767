functions {
  real autoregressive_lpdf(vector x, real rho, real scale, vector years) {
    int n = size(x);
    vector[n - 1] carried;
    for (i in 2:n) {
      carried[i - 1] = rho ^ (years[i] - years[i - 1]);
    }
    return normal_lpdf(x[1] | 0, scale)
           + normal_lpdf(x[2:] | carried .* x[:n - 1], scale * sqrt(1 - square(carried)));
  }
}
data {
  int n_y, n_years;
  int classroom; // no year effect, and the sites' trends start at the break
  vector[n_y] y;
  array[n_y] int site, year;
  vector[n_years] years;
  real centre, spread, within, per_year;
}
parameters {
  real baseline, slope;
  real<lower=years[1], upper=years[n_years]> changepoint;
  real<lower=0> sigma, baseline_sd, slope_sd;
  array[1 - classroom] real<lower=0> year_sd;
  array[1 - classroom] real<lower=-1, upper=1> year_autocorrelation;
  vector<offset=centre>[max(site)] level;
  vector[max(site)] trend;
  vector[classroom ? 0 : n_years] change;
}
model {
  baseline ~ normal(centre, 2.5 * spread);
  slope ~ normal(0, 2.5 * per_year);
  sigma ~ normal(0, 2.5 * within);
  baseline_sd ~ normal(0, 1.5 * spread);
  level ~ normal(baseline, baseline_sd);
  trend ~ std_normal();
  vector[n_years] since = fmax(years - changepoint, 0);
  if (classroom) {
    slope_sd ~ normal(0, 2.5 * per_year);
    y ~ normal(level[site] + (slope + slope_sd * trend)[site] .* since[year], sigma);
  } else {
    slope_sd ~ exponential(3 / per_year);
    year_sd ~ normal(0, within);
    year_autocorrelation ~ normal(0, 0.25);
    vector[n_years] effect = change - slope * since;
    effect ~ autoregressive(year_autocorrelation[1], year_sd[1], years);
    y ~ normal(level[site] + change[year] + (slope_sd * trend)[site] .* (years - years[1])[year],
               sigma);
  }
}
