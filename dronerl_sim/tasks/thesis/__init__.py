"""The thesis's learning problem; docs/methods.md describes it."""
