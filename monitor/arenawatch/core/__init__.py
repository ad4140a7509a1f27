"""What every package needs: errors, limits, durations, names and safe writing."""
