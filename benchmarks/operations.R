# The steps of operations.py, which runs this.
arguments <- commandArgs(trailingOnly = TRUE)
Sys.setenv(RETICULATE_PYTHON = arguments[1], MPLBACKEND = "Agg")
setwd(arguments[2])
invisible(loadNamespace("sf"))
ecobayes <- reticulate::import("ecobayes")

for (job in jsonlite::read_json("jobs.json")) {
  timed <- function(step, action) {
    seconds <- system.time(action, gcFirst = FALSE)[["elapsed"]]
    cat("R", job$name, job$times, step, paste0(seconds, "\n"), sep = ",", file = "r.csv", append = TRUE)
    invisible(action)
  }
  table <- read.csv(job$path)
  build <- function() do.call(ecobayes[[job$builder]], c(list(table), job$options))
  if (job$times == 1) suppressWarnings(build()$fit(draws = 8, tune = 8))
  fit <- timed("fit", build()$fit(seed = 1))
  if (!job$every_step) next
  timed("print", capture.output(print(fit)))
  for (name in setdiff(names(fit$model$tables()), fit$model$needs_options)) {
    timed("summary", fit$summary(name))
  }
  timed("predict", fit$predict())
  for (name in names(fit$model$plots())) timed("plot", fit$plot(name)$savefig("plot.png"))
  timed("report", fit$report("report.html"))
  timed("save", fit$save("fit.nc"))
  timed("load", ecobayes$load("fit.nc"))
  reticulate::import("matplotlib.pyplot")$close("all")
}
