"""Where output comes from: world scans, simulation traces, values and saved worlds."""
