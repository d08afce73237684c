"""Designs a reservoir for the training data: the input conversion, and the groups of channels.

flat, images, series   the design for each `kind`
constraints            what the user's settings and the board allow
channels               the random filters, thresholds and rules that images and series share
selection              the choices that need labels, made by training briefly
"""
