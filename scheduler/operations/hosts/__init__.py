"""Methods that register, change, show and remove hosts."""
