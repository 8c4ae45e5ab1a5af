"""Reading recorded flights, ours and other stacks'."""
