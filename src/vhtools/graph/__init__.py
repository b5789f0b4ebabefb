"""Phone graphs: building them, decoding them and searching them for words."""
