"""What is learned from a training set, or done to each sample, before any selector or learner."""
