"""The thesis's learning problem. Importing this registers it with Gymnasium; docs/methods.md describes it."""

import gymnasium

ENVIRONMENT = "dronerl/Thesis-v0"

gymnasium.register(
    ENVIRONMENT,
    entry_point=f"{__name__}.environment:ThesisEnv",
    vector_entry_point=f"{__name__}.environment:ThesisVectorEnv",
)
