"""From folders, archives and URLs to members: names with bytes behind them."""
