"""A labeller is `f(pool, options) -> PseudoLabels`."""
