# emmeans' answers for after_the_fit.py, as CSV. Its one argument is the folder of tables.
suppressMessages({library(lme4); library(glmmTMB); library(mgcv); library(emmeans)})
emm_options(msg.interaction = FALSE, lmer.df = "asymptotic")
read <- function(name) read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")), stringsAsFactors = TRUE)
say <- function(name, grid) {
  cat(sprintf("%s,%.6g,%.6g\n", name, predict(grid, type = "link"), sqrt(diag(vcov(grid)))), sep = "")
}
shares <- function(name, fit, noise) {
  fixed <- var(predict(fit, re.form = NA))
  groups <- mean(colSums((getME(fit, "Lambdat") %*% getME(fit, "Zt"))^2)) * sigma(fit)^2
  total <- fixed + groups + noise
  cat(sprintf("%s,%.6g,\n", name, c(fixed / total, (fixed + groups) / total, groups / (groups + noise))), sep = "")
}
cat("question,estimate,error\n")

fit <- glmmTMB(count ~ mined * spp + (1 | site), read("salamanders"), family = nbinom2)
say("mined", pairs(emmeans(fit, ~mined)))
say("mined by species", pairs(emmeans(fit, ~ mined | spp)))
say("species", pairs(emmeans(fit, ~spp)))
say("salamander means", emmeans(fit, ~mined, offset = VarCorr(fit)$cond$site[1] / 2))

fit <- glmer(cbind(incidence, size - incidence) ~ factor(period) + (1 | herd), read("cbpp"), binomial)
say("periods", pairs(emmeans(fit, ~period)))
shares("herd variance", fit, pi^2 / 3)

fit <- lmer(Reaction ~ Days + (Days | Subject), read("sleepstudy"))
say("days", emmeans(fit, ~Days, at = list(Days = c(0, 9))))
shares("sleep variance", fit, sigma(fit)^2)

owls <- read("owls")
fit <- glmmTMB(
  SiblingNegotiation ~ FoodTreatment * SexParent + FoodTreatment * ArrivalTime + offset(log(BroodSize)) + (1 | Nest),
  owls, family = nbinom2
)
say("owl slopes", emtrends(fit, ~FoodTreatment, var = "ArrivalTime"))
say("owl slopes compared", pairs(emtrends(fit, ~FoodTreatment, var = "ArrivalTime")))
say("owl interaction", contrast(emmeans(fit, ~ FoodTreatment * SexParent), interaction = "pairwise"))
say("owl means", emmeans(fit, ~FoodTreatment, offset = log(mean(owls$BroodSize)) + VarCorr(fit)$cond$Nest[1] / 2))

birds <- na.omit(read("penguins"))
fit <- lm(body_mass_g ~ species * sex + species * flipper_length_mm, birds)
say("penguin means", emmeans(fit, ~ sex + species))
say("penguin slopes", emtrends(fit, ~species, var = "flipper_length_mm"))
fit <- gam(body_mass_g ~ s(flipper_length_mm) + sex, data = birds, method = "REML")
say("smooth means", emmeans(fit, ~flipper_length_mm, at = list(flipper_length_mm = c(185, 200, 220))))
