"""Designs a reservoir for the training data: the input conversion, and the groups of channels.

flat, images, series   the design for each `kind`
audio                  the same for sound, with its filter bank
constraints            what the user's settings and the board allow
channels               the random filters, thresholds and rules that images and series share
selection              an image reservoir's pool and channels, chosen by training briefly
long_series            how to shorten a series for the board, chosen in the same way
"""
