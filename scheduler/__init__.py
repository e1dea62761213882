"""A placement service for private clouds."""
