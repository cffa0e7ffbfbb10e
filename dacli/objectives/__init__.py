"""An objective is `f(options, train_settings) -> Objective`: loss terms for the one loop."""
