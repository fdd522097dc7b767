# Data frames to and from pandas, in the parts that frames.py takes and gives.
frames <- reticulate::import("ecobayes.r.frames", convert = FALSE)

# A byte that is not UTF-8, as in a Windows file read without its encoding, would crash R.
as_utf8 <- function(x) iconv(enc2utf8(x), "UTF-8", "UTF-8", sub = "byte")

table_to_python <- function(x) {
  shapes <- if (inherits(x, "sf")) sf::st_geometry(x)
  rows <- attr(x, "row.names")
  columns <- do.call(c, unname(Map(column_parts, unclass(x), names(x))))
  table <- frames$from_r(as.list(columns), if (is.character(rows)) as.list(as_utf8(rows)) else array(rows))
  if (is.null(shapes)) return(table)
  geopandas <- reticulate::import("geopandas", convert = FALSE)
  crs <- if (!is.na(sf::st_crs(shapes))) sf::st_crs(shapes)$wkt
  shapes <- geopandas$GeoSeries$from_wkb(as.list(unclass(sf::st_as_binary(shapes, hex = TRUE))), crs = crs)
  located <- geopandas$GeoDataFrame(table, geometry = shapes$values)
  reticulate::py_set_attr(located, "attrs", table$attrs)
  located
}

# A list of no columns, one or several.
column_parts <- function(x, name) {
  if (length(dim(x)) == 2) {
    labels <- if (is.null(colnames(x))) seq_len(ncol(x)) else colnames(x)
    if (ncol(x) != 1) name <- paste(name, labels, sep = ".")
    parts <- lapply(seq_len(ncol(x)), function(j) column_parts(x[, j, drop = TRUE], name[j]))
    return(do.call(c, parts))
  }
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (is.list(x) && !inherits(x, "sfc") && all(lengths(x) == 1)) x <- do.call(c, unname(unclass(x)))
  if (is.null(x) || !is.atomic(x) || length(dim(x)) > 2) return(NULL)
  parts <- if (is.factor(x)) {
    factor_parts(x)
  } else if (inherits(x, "POSIXct")) {
    time_parts(x)
  } else if (inherits(x, "Date")) {
    list(kind = "time", values = 86400 * floor(as.numeric(x)))
  } else if (inherits(x, "integer64") || !typeof(x) %in% c("logical", "integer", "double")) {
    list(kind = "text", values = as.character(x))
  } else {
    list(kind = switch(typeof(x), double = "number", typeof(x)), values = unclass(x))
  }
  values <- as.vector(parts$values)
  parts$values <- if (parts$kind == "text") as.list(as_utf8(values)) else array(as.numeric(values))
  list(c(parts, list(name = as_utf8(name), gaps = array(is.na(values) | as.vector(is.na(x))))))
}

# Treatment contrasts only choose a baseline, which is ours to use. Any others are marked.
factor_parts <- function(x) {
  levels <- levels(x)[!is.na(levels(x))]
  own <- !is.null(attr(x, "contrasts"))
  if (own) {
    coding <- unname(as.matrix(stats::contrasts(x)))
    base <- which(rowSums(coding != 0) == 0)
    others <- coding[-base, , drop = FALSE]
    own <- !(length(base) == 1 && identical(others + 0, diag(nlevels(x) - 1)))
    if (!own) levels <- c(levels[base], levels[-base])
  }
  codes <- match(as.character(x), levels)
  list(kind = "factor", values = codes, levels = as.list(as_utf8(levels)), ordered = is.ordered(x), contrasts = own)
}

# Outside UTC, as text with each time's offset, so that both the instant and the local day survive.
time_parts <- function(x) {
  clock <- format(x, "%Y-%m-%d %H:%M:%S")
  minutes <- (as.numeric(as.POSIXct(clock, "UTC", format = "%Y-%m-%d %H:%M:%S")) - as.numeric(x)) / 60
  minutes <- as.integer(round(minutes))
  if (all(minutes == 0, na.rm = TRUE)) return(list(kind = "time", values = as.numeric(x)))
  sign <- ifelse(minutes < 0, "-", "+")
  list(kind = "text", values = sprintf("%s%s%02d:%02d", clock, sign, abs(minutes) %/% 60, abs(minutes) %% 60))
}

# An sf table where it has shapes and sf is installed; otherwise the shapes are text.
table_to_r <- function(x) {
  parts <- reticulate::py_to_r(frames$for_r(x))
  columns <- lapply(parts$columns, function(column) {
    values <- as.vector(unlist(column$values))
    values[as.vector(column$gaps)] <- NA
    switch(column$kind,
      number = as.numeric(values),
      logical = as.logical(values),
      text = as.character(values),
      date = .Date(values / 86400),
      time = .POSIXct(values, if (column$zone %in% OlsonNames()) column$zone else "UTC"),
      factor = factor(values, seq_along(column$levels), column$levels, ordered = column$ordered)
    )
  })
  table <- list2DF(stats::setNames(columns, vapply(parts$columns, `[[`, "", "name")), parts$length)
  if (!is.null(parts$geometry) && requireNamespace("sf", quietly = TRUE)) {
    table <- sf::st_as_sf(table, wkt = parts$geometry, crs = if (is.null(parts$crs)) NA else parts$crs)
  }
  if (length(parts$rows)) row.names(table) <- parts$rows
  table
}

reticulate::py_set_attr(frames, "logical_gaps", reticulate::r_to_py(convert = TRUE, function(names) {
  places <- c(globalenv(), if (isNamespaceLoaded("knitr")) knitr::knit_global())
  tables <- Filter(is.data.frame, do.call(c, lapply(places, as.list)))
  gappy <- function(table) names(Filter(function(x) is.logical(x) && anyNA(x), unclass(table)))
  as.list(intersect(names, unlist(lapply(tables, gappy))))
}))
