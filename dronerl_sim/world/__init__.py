"""Worlds to fly in. Each answers the queries of `interface.World`, and nothing outside this folder reads its arrays."""
