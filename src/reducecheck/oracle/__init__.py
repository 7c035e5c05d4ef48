"""What is right: numpy goldens, accepted results and the diff. Pure."""
