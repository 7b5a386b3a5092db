"""Pictures of results and of the steps behind them."""
