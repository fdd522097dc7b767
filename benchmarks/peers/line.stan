data {
  int n_y;
  matrix[n_y, 1] predictor;
  vector[n_y] y;
}
parameters {
  real Intercept;
  real x;
  real<lower=0> sigma;
}
model {
  Intercept ~ normal(0, 5);
  x ~ normal(0, 2.5);
  sigma ~ normal(0, 2.5);
  y ~ normal_id_glm(predictor, Intercept, [x]', sigma);
}
