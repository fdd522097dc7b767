# The same rule as jobs.py: more draws until R-hat and ESS pass.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(rstanarm))
rows <- read.csv(file.path(arguments[2], "table.csv"))
options(mc.cores = parallel::detectCores())

for (draws in c(1000, 3000, 9000)) {
  common <- list(
    data = rows, warmup = 1000, iter = 1000 + draws, seed = as.integer(arguments[3]), refresh = 0
  )
  if (arguments[1] == "line") {
    fit <- do.call(stan_glm, c(y ~ x, common))
    answer <- "x"
  } else {
    formula <- TICKS ~ YEAR + cHEIGHT + (1 | BROOD) + (1 | LOCATION)
    fit <- do.call(stan_glmer, c(formula, common, family = neg_binomial_2, adapt_delta = 0.8))
    answer <- "reciprocal_dispersion"
  }
  sampled <- as.array(fit)
  sampled <- sampled[, , !startsWith(dimnames(sampled)[[3]], "b[")]
  bulk <- min(apply(sampled, 3, rstan::ess_bulk))
  tail <- min(apply(sampled, 3, rstan::ess_tail))
  converged <- max(apply(sampled, 3, rstan::Rhat)) <= 1.01 && min(bulk, tail) >= 400
  if (converged) break
}
cat(sprintf(
  '\n{"converged": %s, "ess": %f, "answer": %f}\n', tolower(converged), bulk, mean(sampled[, , answer])
))
