"""A policy of the user's own, made into a model file. docs/code.md is its manual."""

from dronerl_learn.custom.saving import save_model

__all__ = ["save_model"]
