data {
  int n_y;
  array[n_y] int y, BROOD, LOCATION;
  matrix[n_y, 3] x;
}
parameters {
  real Intercept;
  vector[3] b;
  real<lower=0> dispersion, BROOD_sd, LOCATION_sd;
  vector[max(BROOD)] brood;
  vector[max(LOCATION)] location;
}
model {
  Intercept ~ normal(0, 5);
  b ~ normal(0, 2.5);
  dispersion ~ lognormal(1.5, 2);
  [BROOD_sd, LOCATION_sd] ~ student_t(3, 0, 1.7);
  brood ~ std_normal();
  location ~ std_normal();
  vector[n_y] level = (Intercept + BROOD_sd * brood)[BROOD] + (LOCATION_sd * location)[LOCATION];
  y ~ neg_binomial_2_log_glm(x, level, b, dispersion);
}
