"""Ways of finding good centers. The engine chooses among them."""
