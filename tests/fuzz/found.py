"""Inputs that once broke a target, cut down to their causes."""

FOUND = {}
