"""The mirror of an OpenStack cloud. The `check_` modules need a real one: run `tox -e openstack`."""
