"""What the commands that launch or fly a graph share."""
