"""The nodes that share the pipeline's process."""
