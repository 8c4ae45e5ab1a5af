"""The `dronerl` command and what only it needs: bags, reports and benchmarks."""
