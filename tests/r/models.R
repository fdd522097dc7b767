# Run by test_r.py.
# sf goes first, so that its own OpenSSL is the one in the process.
invisible(loadNamespace("sf"))
ecobayes <- reticulate::import("ecobayes")

ordinary <- function(table) is.data.frame(table) && all(vapply(table, is.atomic, TRUE))
every_table <- function(fit, ...) {
  tables <- c(list(fit$summary(), fit$check(), fit$predict()), lapply(c(...), fit$summary))
  stopifnot(vapply(tables, ordinary, TRUE))
  stopifnot(nrow(posterior::summarise_draws(posterior::as_draws_df(fit$draws()))) > 0)
}
warning_of <- function(call) tryCatch({ call; "" }, warning = conditionMessage)

# Change point: factors, every kind of NA, plain numbers and a named list.
flowering <- ecobayes$datasets$flowering()
stopifnot(ordinary(flowering))
flowering$site <- factor(flowering$site)
flowering$bloom <- as.integer(flowering$bloom)
flowering$high <- flowering$elevation > 600
gappy <- flowering
gappy$bloom[1] <- NA
gappy$site[2] <- NA
gappy$high[3] <- NA
gappy$year[4] <- NA
model <- ecobayes$changepoint(gappy, covariates = "high", priors = list(slope = "normal(0, 2)"))
fit <- model$fit(draws = 1000, seed = 1)
stopifnot(nrow(predict(fit)) == nrow(flowering) - 4)
stopifnot(identical(row.names(predict(fit, gappy[c(9, 7), ])), c("9", "7")))
stopifnot(grepl("A break is supported", paste(capture.output(print(fit)), collapse = " ")))
every_table(fit, "sites", "years", "shapes")
stopifnot(is.na(fit$predict(data.frame(year = c(2000L, NA)))$mean) == c(FALSE, TRUE))
for (again in 1:2) stopifnot(grepl("did not converge", warning_of(model$fit(draws = 20, seed = 1))))
fit$save("fit.nc")
stopifnot(identical(ecobayes$load("fit.nc")$summary()$mean, fit$summary()$mean))
fit$report("fit.html")

# Dates, and midnights east of Greenwich, stay on their day.
one <- flowering[flowering$site == "S01", c("year", "bloom")]
days <- as.Date(paste(one$year, one$bloom), "%Y %j")
days[1] <- NA
for (bloom in list(days, as.POSIXct(format(days), "Asia/Tokyo"), format(days))) {
  seen <- ecobayes$changepoint(data.frame(bloom))$data$response$values
  stopifnot(seen == one$bloom[-1])
}
line <- ecobayes$changepoint(one, shape = "linear")$fit(seed = 1)
flat <- ecobayes$changepoint(one, shape = "constant")$fit(seed = 1)
stopifnot(ordinary(ecobayes$compare(list(line = line, flat = flat))))
parts <- split(flowering[c("year", "bloom")], flowering$site)[1:2]
stacked <- ecobayes$fit_many(parts, builder = ecobayes$changepoint, seed = 1)
stopifnot(ordinary(stacked), unique(stacked$name) == c("S01", "S02"))

# Regression, from R's own formula too.
plots <- ecobayes$simulate$regression(80, 8, seed = 1)
plots$site <- factor(plots$site)
plots$x[1] <- NA
fit <- ecobayes$regression(plots, "y ~ x + (1 | site)")$fit(seed = 1)
stopifnot(identical(row.names(predict(fit)), row.names(plots)[-1]))
every_table(fit, "groups")
stopifnot(identical(ecobayes$regression(plots, y ~ x + (1 | site))$title(), fit$model$title()))
plots <- transform(plots, year = rep(1:10, each = 8), lon = 7 + seq_along(x) %% 9 / 9, lat = 46 + seq_along(x) %% 7 / 7)
located <- sf::st_transform(sf::st_as_sf(plots, coords = c("lon", "lat"), crs = 4326), 2056)
fit <- ecobayes$regression(y ~ s(x, k = 6) + spatial(geometry, k = 20), located)$fit(seed = 1)
every_table(fit, "field")
stopifnot(all.equal(predict(fit, located[2:4, ])$mean, predict(fit)$mean[1:3]))
model <- ecobayes$regression(y ~ ar1(factor(year) + 0 | site), plots, dispersion = ~ s(year, bs = "cc"))
stopifnot(c("ar1(year | site)_sd", "dispersion:s(year)_sd") %in% names(model$priors))

# Rates, from TRUE, FALSE and NA.
chicks <- data.frame(unit = rep(letters[1:6], each = 10), survived = rep(c(TRUE, FALSE, TRUE), 20))
chicks$survived[2] <- NA
fit <- ecobayes$rates(chicks, successes = "survived")$fit(seed = 1)
stopifnot(sum(fit$summary("units")$trials) == 59, sum(fit$summary("units")$successes) == 40)
every_table(fit, "units")

# Migration, from sf points in a projection, with zoned times.
fixes <- ecobayes$simulate$migration(years = 3, animals = 6, days = c(85, 175), seed = 1)
usual <- ecobayes$migration(fixes)$fit(seed = 1)
points <- sf::st_transform(sf::st_as_sf(fixes, coords = c("longitude", "latitude"), crs = 4326), 3979)
attr(points$timestamp, "tzone") <- "America/Edmonton"
fit <- ecobayes$migration(points)$fit(seed = 1)
stopifnot(abs(fit$summary("herd_years")$departure - usual$summary("herd_years")$departure) < 0.3)
every_table(fit, "herd_years", "animals", "locations")
stopifnot(inherits(fit$summary("ranges"), "sf"), !is.na(sf::st_crs(fit$summary("ranges"))))

# Occupancy, from numbered columns of integers and NA; survival, from dates and from histories.
frogs <- ecobayes$datasets$frogs()
frogs$fish <- factor(frogs$fish)
frogs$heard4 <- as.integer(frogs$heard4)
fit <- ecobayes$occupancy(frogs, heard ~ forest + fish, detection = ~temperature)$fit(seed = 1)
stopifnot(sum(fit$summary("sites")$visits) == sum(!is.na(frogs[paste0("heard", 1:4)])))
every_table(fit, "sites", "seasons", "detection", "locations", "means")
warblers <- transform(ecobayes$datasets$warblers(), date = as.Date(date))
fit <- ecobayes$survival(warblers, ~sex, animal = "ring", time = "date")$fit(seed = 1)
stopifnot(range(fit$summary("occasions")$end) == c(2014, 2024))
every_table(fit, "occasions", "contrasts")
birds <- transform(ecobayes$simulate$survival(60, 4, seed = 1), ch = as.numeric(ch))
rain <- data.frame(rain = c(3, 1, 2))
model <- ecobayes$survival(birds, ch ~ rain, occasions = rain, intervals = c(1, 1, 2))
stopifnot(grepl("over 4 occasions", model$title()))
