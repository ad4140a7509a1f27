"""Arguments and printing for the trainer's commands."""
