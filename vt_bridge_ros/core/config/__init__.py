"""The profile's sections and keys, with their validation. `profile` puts the sections together and exports them."""
