"""The navigator's learning problem. Importing this registers it with Gymnasium; docs/code.md describes it."""

import gymnasium

ENVIRONMENT = "dronerl/Navigator-v0"

gymnasium.register(ENVIRONMENT, entry_point="dronerl_sim.tasks.custom.environment:NavigatorEnv")
