"""One file for each tracing library."""
