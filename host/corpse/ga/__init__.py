"""The genetic algorithm of the CORPSE paper, for `solver="ga"`.

solver    selection, crossover and mutation
fitness   evaluates a population on the training samples
"""
