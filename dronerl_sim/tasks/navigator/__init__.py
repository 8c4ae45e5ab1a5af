"""What the navigator is trained on: its episodes, their vector environment, and the privileged teacher."""
