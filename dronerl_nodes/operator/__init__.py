"""The operator's side of the graph: the client, the terminal and RViz's markers."""
