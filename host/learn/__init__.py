"""What both engines share in training: the estimator base, checks and linear readouts."""
