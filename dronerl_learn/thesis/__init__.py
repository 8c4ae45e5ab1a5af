"""The thesis's method: PPO, with reference trajectories in the reward. docs/methods.md lists each choice."""
