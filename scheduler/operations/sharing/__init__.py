"""Methods and checks that share the fleet between projects: pools, quotas and usage."""
