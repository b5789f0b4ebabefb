"""Phone inventories and the way from text to phones."""
