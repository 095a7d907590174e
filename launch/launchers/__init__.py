"""Ways to start a command on many devices, one module each."""
