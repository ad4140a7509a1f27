"""Scores and camera faults to events. One episode is one incident, however it flickers."""
