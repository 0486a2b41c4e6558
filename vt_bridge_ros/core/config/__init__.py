"""The profile's sections and keys, with their validation."""
