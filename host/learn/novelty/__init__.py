"""What both engines share in learning how unlike the training data a sample is.

sizes       the checks of `unknown`, and how many of a board's scores measure novelty
threshold   the distance above which a sample is rejected, from held-out samples
levels      evenly spaced thresholds on the columns of a table
clusters    the prototypes of the normal samples
fences      the limits beyond which a single value is enough to reject a sample
"""
