"""What the families of steps are built from."""
