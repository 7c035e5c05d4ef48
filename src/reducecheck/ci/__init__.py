"""What runs unattended: the end of a nightly job, and the scoreboard."""
