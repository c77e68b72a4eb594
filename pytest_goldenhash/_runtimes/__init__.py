"""What runs inside a child process: each runtime's levers, and the plan of an experiment."""
