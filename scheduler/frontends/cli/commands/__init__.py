"""One module a subject. A command takes the parsed options, and returns its exit status unless that is 0."""
