"""What all nodes stand on: the base class, topic names, message conversion, spinning and the network."""
