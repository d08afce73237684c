"""Every guess that the reader makes. `docs/input-files.md` has a sentence for each.

An option or a model's schema comes before any guess. Where two readings are plausible, the guess
raises an `InputError` that names the option which settles it.
"""
