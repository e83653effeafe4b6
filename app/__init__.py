"""The user interfaces: the command line, reports, export and the browser table."""
