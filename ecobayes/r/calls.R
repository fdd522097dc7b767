# Run once after frames.R, as ecobayes is imported. It adds methods for our own classes alone.
calls <- reticulate::import("ecobayes.r.calls", convert = FALSE)
is_python <- function(x) inherits(x, "python.builtin.object")
is_ours <- function(x) inherits(x, "ecobayes.r.calls.Function")

to_python <- function(x) {
  if (is_python(x) || is.null(x)) return(x)
  if (is.data.frame(x)) return(table_to_python(x))
  if (inherits(x, "formula")) x <- deparse1(x)
  if (is.character(x)) x <- as_utf8(x)
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (is.list(x)) return(lapply(x, to_python))
  if (!is.atomic(x) || !anyNA(x)) return(x)
  cells <- lapply(seq_along(x), function(i) if (!is.na(x[i])) unname(x[i]))
  if (length(x) == 1) cells[[1]] else cells
}

to_r <- function(x) {
  if (inherits(x, c("pandas.DataFrame", "pandas.core.frame.DataFrame"))) return(table_to_r(x))
  x <- reticulate::py_to_r(x)
  if (inherits(x, "matplotlib.figure.Figure")) class(x) <- c("ecobayes.figure", class(x))
  x
}

call_python <- function(callable, arguments) {
  said <- link <- NULL
  family <- arguments[["family"]]
  if (is.function(family)) family <- family()
  if (is.list(family)) {
    link <- family$link
    arguments[["family"]] <- family$family
  }
  for (option in intersect(c("missing", "priors"), names(arguments))) {
    given <- arguments[[option]] # Python would lose a vector's names
    if (is.atomic(given) && !is.null(names(given))) arguments[[option]] <- split(unname(given), names(given))
  }
  # A builder gets the user's own tables, which never leave R, and its warnings wait for Python.
  build <- arguments[["builder"]]
  if (is.function(build) && (!is_python(build) || is_ours(build))) {
    place <- match(TRUE, names(arguments) == "models", match("", names(arguments)))
    tables <- arguments[[place]]
    in_r <- is.list(tables) && !is.data.frame(tables)
    if (in_r) arguments[[place]] <- stats::setNames(as.list(seq_along(tables)), names(tables))
    arguments[["builder"]] <- reticulate::r_to_py(convert = FALSE, function(item) {
      table <- if (in_r) tables[[to_r(item)]] else to_r(item)
      withCallingHandlers(build(table), warning = function(w) {
        said <<- c(said, conditionMessage(w))
        invokeRestart("muffleWarning")
      })
    })
  }
  arguments <- lapply(arguments, to_python)
  named <- if (is.null(names(arguments))) logical(length(arguments)) else nzchar(names(arguments))
  outcome <- calls$call(callable, unname(arguments[!named]), arguments[named], link)
  for (message in c(said, to_r(outcome[["warnings"]]))) warning(message, call. = FALSE)
  outcome[["value"]]
}

# A Python function or method of ours, which converts its own arguments and result.
converting <- function(callable) {
  if (!is.function(callable) || !inherits(callable, c("ecobayes.r.calls.Function", "python.builtin.method"))) {
    return(callable)
  }
  convert <- is.character(callable$`__name__`)  # not after import(convert = FALSE)
  wrapped <- function(...) {
    value <- call_python(callable, list(...))
    if (convert) value <- to_r(value)
    if (is.null(value)) invisible() else value
  }
  attributes(wrapped) <- attributes(callable)
  wrapped
}

draw <- function(figure) {
  pixels <- reticulate::py_to_r(calls$pixels(figure))
  graphics::plot.new()
  usual <- graphics::par(mar = rep(0, 4), xpd = NA)  # or an earlier plot's margins would clip it
  on.exit(graphics::par(usual))
  graphics::plot.window(c(0, ncol(pixels)), c(0, nrow(pixels)), xaxs = "i", yaxs = "i", asp = 1)
  graphics::rasterImage(pixels, 0, 0, ncol(pixels), nrow(pixels))
  invisible(figure)
}

FIT <- "ecobayes.results.fit.Fit"
for (class in c(FIT, "ecobayes.models.model.Model", "ecobayes.r.calls.Module")) {
  for (generic in c("$", "[[")) .S3method(generic, class, function(x, name) converting(NextMethod()))
}
registerS3method("py_to_r", "ecobayes.r.calls.Function", function(x) converting(x), asNamespace("reticulate"))
.S3method("summary", FIT, function(object, ...) object$summary(...))
.S3method("plot", FIT, function(x, y = NULL, ...) draw(if (is.null(y)) x$plot(...) else x$plot(y, ...)))
registerS3method("predict", FIT, envir = asNamespace("stats"), function(object, newdata = NULL, type = "response", ...) {
  options <- list(...)
  if (identical(options$re.form, NA)) options[c("groups", "re.form")] <- list("typical", NULL)
  options <- Filter(Negate(is.null), options)
  if (identical(type, "link")) options$scale <- "link"
  else if (!identical(type, "response")) stop("predict gives the expected response, or with type = \"link\" its link.", call. = FALSE)
  do.call(object$predict, c(if (!is.null(newdata)) list(newdata), options))
})
registerS3method("fitted", FIT, envir = asNamespace("stats"), function(object, ...) {
  predicted <- object$predict(...)
  stats::setNames(predicted$mean, row.names(predicted))
})
registerS3method("residuals", FIT, envir = asNamespace("stats"), function(object, ...) object$residuals(...))
.S3method("print", "ecobayes.figure", function(x, ...) draw(x))

# In a document, at the figure's own size and resolution.
knit_figure <- function(x, options, ...) {
  path <- knitr::fig_path(".png", options, number = utils::getFromNamespace("plot_counter", "knitr")())
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  x$savefig(path)
  reticulate::import("matplotlib.pyplot")$close(x)
  knitr::include_graphics(path, dpi = NA)
}
with_knitr <- function(...) registerS3method("knit_print", "ecobayes.figure", knit_figure, asNamespace("knitr"))
if (isNamespaceLoaded("knitr")) with_knitr() else setHook(packageEvent("knitr", "onLoad"), with_knitr)
