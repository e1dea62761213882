"""What has happened, and where it leads."""
