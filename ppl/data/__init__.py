"""Tables and JSON, in and out of files."""
