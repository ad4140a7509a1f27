"""Tables and figures for researchers."""
