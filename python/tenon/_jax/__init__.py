"""JAX. Nothing imports these files before the program has imported it."""
