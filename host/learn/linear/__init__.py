"""Trains the linear readout over a reservoir's features.

readout                            the whole job: solve, calibrate and round
values                             the same for a regressor
solver                             picks the method, and scores held-out samples
ridge, conjugate_gradients, sgd    the methods
examples, gains, quantise          the training samples, the scaling of counts, and the rounding
"""
