"""Keeps back room for the instances of any `spare_hosts` hosts to restart in. See docs/spare-hosts.md."""
