"""From goals to the point that the policy should head for."""
