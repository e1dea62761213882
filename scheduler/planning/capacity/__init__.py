"""How much more fits, and which losses of hosts the fleet would survive."""
