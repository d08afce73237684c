"""Compiled building blocks: SIMD vectors, bit slicing, rules, counting and threads."""
