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
  int n_y;
  vector[n_y] y, years;
  real centre, spread, within, per_year;
}
parameters {
  real baseline, slope;
  real<lower=years[1], upper=years[n_y]> changepoint;
  real<lower=0> sigma;
  real<lower=-1, upper=1> autocorrelation;
}
model {
  baseline ~ normal(centre, 2.5 * spread);
  slope ~ normal(0, 2.5 * per_year);
  sigma ~ normal(0, 2.5 * within);
  autocorrelation ~ normal(0, 0.25);
  vector[n_y] residuals = y - baseline - slope * fmax(years - changepoint, 0);
  residuals ~ autoregressive(autocorrelation, sigma, years);
}
