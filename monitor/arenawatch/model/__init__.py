"""The model: what it holds, its file, and the migration of older files."""
