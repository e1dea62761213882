"""Methods that say why a request went where it did, or nowhere."""
