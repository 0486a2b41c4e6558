"""The HTML page of `vt-bridge inspect --page`, which shows one recorded episode."""
