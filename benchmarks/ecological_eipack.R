# Rscript ecological_eipack.R PRECINCTS.csv DRAWS.csv
# Two chains of eiPack's ei.MD.bayes, one after the other. Prints their seconds, without tuning.
suppressMessages(library(eiPack))
files <- commandArgs(trailingOnly = TRUE)
precincts <- read.csv(files[1])
set.seed(1)
model <- cbind(dem, rep, non) ~ cbind(white, black, natam)
steps <- tuneMD(model, data = precincts, ntunes = 10, totaldraws = 3000)
chain <- function(index) {
  ei.MD.bayes(model, data = precincts, lambda1 = 4, lambda2 = 2, tune.list = steps,
              sample = 2000, thin = 120, burnin = 30000, ret.beta = "d")$draws$Cell.counts
}
seconds <- system.time(chains <- lapply(1:2, chain))[["elapsed"]]
write.csv(do.call(rbind, chains), files[2], row.names = FALSE)
cat(seconds)
