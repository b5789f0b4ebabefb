"""The `vh` command: one module per subcommand, and the runner that they share."""
