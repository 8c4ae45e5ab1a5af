"""The thesis's learning problem. Importing this registers it with Gymnasium; docs/methods.md describes it."""

import gymnasium

ENVIRONMENT = "dronerl/Thesis-v0"

gymnasium.register(
    ENVIRONMENT,
    entry_point="dronerl_sim.tasks.thesis.environment:ThesisEnv",
    vector_entry_point="dronerl_sim.tasks.thesis.environment:ThesisVectorEnv",
)
