# Usage: peers.R PACKAGE TRAIN TEST TREES. Prints the best seconds to fit and predict, and the accuracy.
args <- commandArgs(trailingOnly = TRUE)
if (!suppressMessages(require(args[1], character.only = TRUE))) quit(status = 1)
read <- function(path) as.matrix(read.csv(path))
train <- read(args[2])
test <- read(args[3])
x <- train[, -1]
y <- factor(train[, 1])
queries <- test[, -1]
trees <- as.integer(args[4])

runs <- list(
  ranger = function() {
    forest <- ranger(x = x, y = y, num.trees = trees, num.threads = 1, oob.error = FALSE, verbose = FALSE)
    predict(forest, queries, num.threads = 1, verbose = FALSE)$predictions
  },
  # Predicting while it grows is its fastest way, as it then keeps no forest.
  randomForest = function() randomForest(x, y, xtest = queries, ntree = trees)$test$predicted
)
times <- c()
while (length(times) < 3 && sum(times) < 5) times <- c(times, system.time(predicted <- runs[[args[1]]]())[["elapsed"]])
cat(min(times), mean(as.character(predicted) == as.character(test[, 1])))
