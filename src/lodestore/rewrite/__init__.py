"""Changes that several passes make in the same way."""
