"""Pictures of every kind of result."""
