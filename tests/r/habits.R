# Run by test_r.py: R's habits work, and reticulate stays as it was for everyone else.
library(reticulate)
fails <- function(call, pattern) {
  said <- tryCatch({ force(call); "no error" }, error = conditionMessage)
  if (!grepl(pattern, said)) stop(said)
}
others <- function() {
  mixed <- data.frame(i = 1:2, x = c(0.5, 1), t = as.POSIXct("2020-01-01", "Asia/Tokyo") + 0:1)
  sent <- r_to_py(mixed)
  sent$to_parquet(tempfile())
  methods <- names(asNamespace("reticulate")$.__S3MethodsTable__.)
  list(
    py_str(sent$dtypes), py_str(sent$attrs), py_str(r_to_py(mixed[1:2])$values$dtype),
    sort(grep("ecobayes", methods, invert = TRUE, value = TRUE)),
    as.list(asNamespace("reticulate"))[grep("^(r_to_py|py_to_r)", methods, value = TRUE)] |> Filter(f = is.function),
    options()[grep("^reticulate", names(options()))], py_eval("repr(__import__('warnings').showwarning)")
  )
}
before <- others()
py_run_string("r = 0.3; import gc; gc.collect()")
ecobayes <- import("ecobayes")
stopifnot(identical(others(), before), py$r == 0.3)

# Every kind of column arrives with its gaps, and comes back.
identity_of_ours <- import("ecobayes.r.calls")$Function(py_eval("lambda x: x"))
each <- data.frame(
  i = c(1L, NA, 3L), x = c(NA, 0.5, 2), flag = c(TRUE, FALSE, NA), text = c("NA", NA, "\u00e9"),
  f = factor(c("b", NA, "a"), c("b", "a")), t = as.POSIXct("2020-01-01 10:00", "UTC") + c(0.5, NA, 2),
  nothing = NA_character_, row.names = c("u", "v", "w")
)
for (rows in list(1:3, 2, integer())) {
  stopifnot(isTRUE(all.equal(identity_of_ours(each[rows, ]), each[rows, ], check.attributes = length(rows) > 0)))
}
odd <- data.frame(day = as.Date(c("2020-03-01", NA)), wait = as.difftime(c(NA, 2), units = "days"))
odd$level <- addNA(factor(c("a", NA)))
odd$pair <- cbind(k = 1:2, n = c(NA, 4L))
odd$notes <- list(1:3, "a")
odd$local <- as.POSIXct(c("2020-01-01", "2020-07-01"), "America/St_Johns")
back <- identity_of_ours(odd[2:1, ])
stopifnot(
  identical(names(back), c("day", "wait", "level", "pair.k", "pair.n", "local")),
  identical(format(back$day), c(NA, "2020-03-01")), identical(back$wait, c(2, NA)),
  identical(back$level, factor(c(NA, "a"))), identical(back$pair.n, c(4, NA)),
  back$local == c("2020-07-01 00:00:00-02:30", "2020-01-01 00:00:00-03:30"),
  identical(identity_of_ours(list(a = NA, b = c(1L, NA))), list(a = NULL, b = list(1L, NULL)))
)

# Families, the formula first, and a matrix column, against glm.
set.seed(1)
plots <- data.frame(x = rnorm(300, 10, 2), f = gl(3, 1, 300, c("a", "b", "c")))
plots$z <- scale(plots$x)
plots$unused <- poly(plots$x, 2)
plots$count <- rpois(300, exp(1 + 0.4 * plots$z + 0.5 * (plots$f == "b")))
plots$seen <- plots$count > 3
plots$count[5] <- NA
contrasts(plots$f) <- contr.treatment(3, base = 2)
some <- subset(plots, x > 8)
fit <- ecobayes$regression(count ~ z + f, data = some, family = poisson)$fit(seed = 1)
usual <- glm(count ~ z + f, poisson, some)
stopifnot(
  summary(fit)$parameter[-1] == c("z", "f[a]", "f[c]"),
  abs(summary(fit)$mean - coef(usual)) < 0.2 * sqrt(diag(vcov(usual))),
  identical(summary(fit, prob = 0.5), fit$summary(prob = 0.5)),
  abs(predict(fit, type = "response")$mean / fitted(usual) - 1) < 0.02,
  abs(predict(fit, type = "link")$mean - predict(usual)) < 0.02,
  abs(residuals(fit)$residual - residuals(usual, "response")) < 0.02 * fitted(usual),
  abs(fitted(fit) / fitted(usual) - 1) < 0.02,
  identical(predict(fit, some, re.form = NA), predict(fit, some, groups = "typical")),
  dim(predict(fit, some[1:3, ], draws = TRUE)) == c(4000, 3),
  nrow(summary(fit, "means", by = c("f", "z"), at = list(z = c(0, 1)))) == 6,
  identical(row.names(predict(fit)), names(fitted(usual))),
  identical(row.names(predict(fit, newdata = some[c(9, 4), ])), row.names(some)[c(9, 4)])
)
# A figure is whole, whatever was on the device before.
for (name in c("first", "second")) {
  png(paste0(name, "%d.png"), 500, 300)
  if (name == "second") plot(1:3)
  plot(fit, "means")
  dev.off()
}
stopifnot(tools::md5sum("first1.png") == tools::md5sum("second2.png"))
spec_of <- function(...) unlist(ecobayes$regression(...)$spec[c("family", "link")], use.names = FALSE)
stopifnot(
  spec_of(seen ~ x, plots, family = binomial(link = "cloglog"))[2] == "cloglog",
  spec_of(plots, x ~ f, family = Gamma) == c("gamma", "inverse"),
  spec_of(plots, x ~ f, family = "Gamma") == c("gamma", "log"),
  spec_of(plots, count ~ x, family = "nbinom2") == c("negative_binomial", "log")
)
fails(ecobayes$regression(plots, count ~ x, family = quasipoisson), "quasipoisson")
series <- data.frame(year = 1990:2019, count = rpois(30, 5))
stopifnot(ecobayes$changepoint(series, family = poisson)$spec$family == "poisson")
fails(ecobayes$changepoint(series, family = poisson("sqrt")), "no sqrt link")

fails(predict(fit, type = "terms"), "expected response")

# Messages use the row names, whether numbers or text.
some$count[some$x == max(some$x)] <- -1
worst <- row.names(some)[which.max(some$x)]
fails(ecobayes$regression(some, count ~ x, family = poisson), paste0("\\b", worst, "\\b"))
row.names(some) <- paste0("plot", row.names(some))
fails(ecobayes$regression(some, count ~ x, family = poisson), paste0("plot", worst))

# Other contrasts are refused, but only where they would matter.
contrasts(plots$f) <- contr.sum
fails(ecobayes$regression(plots, x ~ f), "contrasts of its own")
invisible(ecobayes$regression(plots, x ~ (1 | f)))
build <- function(part) ecobayes$regression(part, x ~ f)
stacked <- suppressWarnings(ecobayes$fit_many(list(all = plots), builder = build))
stopifnot(stacked$name == "all", grepl("contrasts of its own", stacked$error))

# A Windows file read without its encoding, and options given as named vectors.
pond <- data.frame(k = c(0, 0, 2, 5, 3, 1), depth = c(3, 5, 0, 7, 4, 6), "caf\xe9", factor("\xb0"))
names(pond)[3:4] <- c("notes", "temp \xb0C")
model <- ecobayes$regression(k ~ depth, pond, family = poisson, missing = c(depth = 0), priors = c(depth = "normal(0, 1)"))
stopifnot(nrow(model$table) == 5, model$priors$depth$user)

# plot() draws on R's own device.
pdf("plot.pdf", compress = FALSE)
plot(fit)
plot(fit, "coefficients")
invisible(dev.off())
stopifnot(sum(grepl("/Type /Page ", readLines("plot.pdf", warn = FALSE), useBytes = TRUE)) == 2)
stopifnot(length(import("matplotlib.pyplot")$get_fignums()) == 0)

# No way of reaching ecobayes lets an NA become a value.
chicks <- data.frame(survived = c(TRUE, NA, FALSE, TRUE), eggs = c(2L, 3L, NA, 1L), of = 4L)
units_of <- function(model) length(import("numpy")$ravel(model$response$y))
for (rates in list(ecobayes$rates, ecobayes[["rates"]], import("ecobayes", convert = FALSE)$rates, py_eval("__import__('ecobayes').rates"))) {
  stopifnot(units_of(rates(chicks, successes = "survived", trials = FALSE, pooling = "none")) == 3)
}
stopifnot(units_of(ecobayes$rates(r_to_py(chicks[-1]), successes = "eggs", trials = "of", pooling = "none")) == 3)
fails(ecobayes$rates(r_to_py(chicks), successes = "survived"), "turns into FALSE")
stopifnot(identical(others(), before))
