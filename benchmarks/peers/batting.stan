data {
  int n_hits;
  array[n_hits] int hits, tries;
}
parameters {
  real<lower=0, upper=1> mean_rate;
  real<lower=1> concentration;
}
model {
  concentration ~ pareto(1, 0.5);
  hits ~ beta_binomial(tries, mean_rate * concentration, (1 - mean_rate) * concentration);
}
