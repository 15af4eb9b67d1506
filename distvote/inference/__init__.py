"""What every Bayesian model shares: sampling in rounds, diagnostics, summaries and Stan."""
