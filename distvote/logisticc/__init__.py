"""LogisTiCC forecasts of legislatures."""
