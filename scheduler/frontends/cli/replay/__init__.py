"""Runs a file of requests on a throw-away database."""
