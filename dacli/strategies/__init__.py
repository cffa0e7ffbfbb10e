"""A strategy is `f(pool, budget, generator, options) -> Picks`, with a budget of at least 1."""
