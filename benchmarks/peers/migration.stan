data {
  int n_day, n_later, n_leaves_guess;
  array[n_day] int animal;
  vector[n_day] day;
  matrix[n_day, 2] place;
  array[n_later] int later; // the rows that follow one of the same animal
  vector[n_leaves_guess] leaves_guess, takes_guess;
}
transformed data {
  int n = n_leaves_guess;
  array[n_later] int earlier;
  for (i in 1:n_later) {
    earlier[i] = later[i] - 1;
  }
  vector[n_later] gap = day[later] - day[earlier];
}
parameters {
  real<offset=mean(leaves_guess)> departure;
  real<lower=0> duration, departure_sd, duration_sd, ranging, transit;
  real<lower=0, upper=1> autocorrelation;
  vector[n] leaves;
  vector<lower=0>[n] takes;
  array[n] vector[2] start, end;
  array[2] vector[2] centre;
  array[2] vector<lower=0>[2] widths;
  array[2] cholesky_factor_corr[2] root;
}
model {
  departure ~ normal(mean(leaves_guess), 30);
  duration ~ lognormal(log(mean(takes_guess)), 1);
  [departure_sd, duration_sd] ~ lognormal(log(7), 0.9);
  [ranging, transit] ~ normal(0, 30);
  leaves ~ normal(departure, departure_sd);
  takes ~ gamma(square(duration / duration_sd), duration / square(duration_sd));
  for (k in 1:2) {
    centre[k] ~ normal(0, 300);
    widths[k] ~ normal(0, 100);
    root[k] ~ lkj_corr_cholesky(1);
  }
  start ~ multi_normal_cholesky(centre[1], diag_pre_multiply(widths[1], root[1]));
  end ~ multi_normal_cholesky(centre[2], diag_pre_multiply(widths[2], root[2]));

  vector[n_day] since = day - leaves[animal];
  vector[n_day] share = fmin(fmax(since ./ takes[animal], 0), 1);
  // Ranging blends into transit over a day or so, because NUTS cannot cross a jump.
  vector[n_later] moving = (inv_logit(2 * since) .* inv_logit(2 * (takes[animal] - since)))[later];
  vector[n_later] memory = exp(log(autocorrelation) * gap);
  vector[n_later] carried = moving + (1 - moving) .* memory;
  vector[n_later] scale = sqrt(square(transit) * moving .* gap
                               + square(ranging) * (1 - moving) .* (1 - square(memory)));
  for (k in 1:2) {
    vector[n] from = to_vector(start[:, k]);
    vector[n_day] off = place[:, k] - from[animal] - share .* (to_vector(end[:, k]) - from)[animal];
    off[later] ~ normal(carried .* off[earlier], scale);
  }
}
