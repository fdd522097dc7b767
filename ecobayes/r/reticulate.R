# Run once, as ecobayes is imported from R. It fills the gaps in reticulate's conversions.
local({
  reticulate <- asNamespace("reticulate")
  register <- function(generic, class, method) registerS3method(generic, class, method, reticulate)
  # reticulate finds its own methods before any that are registered.
  wrap <- function(generic, class, method) {
    name <- paste(generic, class, sep = ".")
    unlockBinding(name, reticulate)
    assign(name, method, reticulate)
    lockBinding(name, reticulate)
    register(generic, class, method)
  }

  # Otherwise an integer NA arrives as a number, and a logical NA as FALSE.
  options(reticulate.pandas_use_nullable_dtypes = TRUE)

  # reticulate sends times as UTC and drops their zone, which can move a date by a day.
  convert_frame <- reticulate$r_to_py.data.frame
  wrap("r_to_py", "data.frame", function(x, convert = FALSE) {
    # A Date that is NA would stop the conversion.
    for (i in which(vapply(x, function(column) inherits(column, "Date") && anyNA(column), TRUE))) {
      x[[i]] <- as.POSIXct(format(x[[i]]), "UTC", format = "%Y-%m-%d")
    }
    frame <- convert_frame(x, convert = convert)
    offsets <- lapply(Filter(function(column) inherits(column, "POSIXct"), x), function(times) {
      clock <- as.POSIXct(format(times, "%Y-%m-%d %H:%M:%S"), "UTC", format = "%Y-%m-%d %H:%M:%S")
      as.array(as.numeric(clock) - floor(as.numeric(times)))
    })
    if (length(offsets) && inherits(frame, "python.builtin.object")) {
      helpers(FALSE)$keep_offsets(frame, offsets)
    }
    frame
  })

  register("r_to_py", "formula", function(x, convert = FALSE) {
    reticulate::r_to_py(deparse1(x), convert = convert)
  })

  register("r_to_py", "sf", function(x, convert = FALSE) {
    geopandas <- reticulate::import("geopandas", convert = FALSE)
    frame <- reticulate::r_to_py(as.data.frame(sf::st_drop_geometry(x)), convert = FALSE)
    shapes <- as.list(unclass(sf::st_as_binary(sf::st_geometry(x), hex = TRUE)))
    crs <- if (!is.na(sf::st_crs(x))) sf::st_crs(x)$wkt
    geopandas$GeoDataFrame(frame, geometry = geopandas$GeoSeries$from_wkb(shapes, crs = crs)$values)
  })

  # Warnings wait until Python has returned: a handler that jumped out of it would crash R.
  helpers <- function(convert = TRUE) reticulate::import("ecobayes.r.reticulate", convert = convert)
  with_warnings <- function(x) {
    force(x)
    for (message in helpers()$take_warnings()) warning(message, call. = FALSE)
    x
  }
  register("py_to_r", "ecobayes.results.fit.Fit", with_warnings)
  register("py_to_r", "ecobayes.models.model.Model", with_warnings)

  # pandas' text and nullable columns would come back as opaque objects.
  to_frame <- reticulate$py_to_r.pandas.DataFrame
  wrap("py_to_r", "pandas.DataFrame", function(x) {
    with_warnings(to_frame(helpers(FALSE)$plain(x)))
  })

  # An sf table where sf is installed; otherwise the shapes are text.
  register("py_to_r", "geopandas.geodataframe.GeoDataFrame", function(x) {
    parts <- helpers()$as_text(x)
    if (!requireNamespace("sf", quietly = TRUE)) return(parts$table)
    sf::st_as_sf(parts$table, wkt = parts$column, crs = if (is.null(parts$crs)) NA else parts$crs)
  })

  show_figure <- function(x, options, ...) {
    path <- knitr::fig_path(".png", options, number = getFromNamespace("plot_counter", "knitr")())
    dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
    x$savefig(path)
    reticulate::import("matplotlib.pyplot")$close(x)
    knitr::include_graphics(path, dpi = NA)
  }
  with_knitr <- function(...) {
    registerS3method("knit_print", "matplotlib.figure.Figure", show_figure, asNamespace("knitr"))
  }
  if (isNamespaceLoaded("knitr")) with_knitr() else setHook(packageEvent("knitr", "onLoad"), with_knitr)
  NULL
})
