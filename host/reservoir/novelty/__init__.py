"""Measures how unlike the training data a sample is, with scores of a reservoir's linear readout.

scores     fits them to a reservoir, for a detector or beside a classifier; start here
readouts   the two kinds of distance: from prototypes, and along random projections
codes      the bits that a table is encoded in
fences     further groups, which count the values that lie far outside the training range
"""
