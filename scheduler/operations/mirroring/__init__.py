"""What a mirror of an OpenStack cloud knows besides hosts and placements."""
