"""What the system tests, the demo and the benchmark share."""
