arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(rstanarm))
table <- transform(read.csv(arguments[1]), seen = as.integer(count > 0))
models <- read.csv(arguments[2])
families <- list(
  poisson = poisson(), negative_binomial = neg_binomial_2(), bernoulli = binomial(), gaussian = gaussian()
)
options(mc.cores = parallel::detectCores())

converged <- mapply(function(formula, family) {
  sample <- if (grepl("|", formula, fixed = TRUE)) stan_glmer else stan_glm
  fit <- sample(as.formula(formula), table, family = families[[family]], seed = 1, refresh = 0)
  max(summary(fit)[, "Rhat"]) <= 1.01 && rstan::get_num_divergent(fit$stanfit) == 0
}, models$formula, models$family)
cat("\n[", paste(tolower(converged), collapse = ", "), "]\n")
