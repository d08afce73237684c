"""General building blocks, which know neither the instruction set nor the protocol."""
