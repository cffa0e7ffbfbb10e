"""Putting picks before a person: the labelling page, and the formats of other tools."""
