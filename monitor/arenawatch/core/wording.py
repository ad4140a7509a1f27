"""Amounts and times as users read them."""


def duration(seconds: float) -> str:
    if seconds < 119.5:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60, 1 if seconds < 600 else 0)
    return f"{minutes:g} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


def clock(seconds: float) -> str:
    """Write a time as a video player does: 4:05 or 1:04:05."""
    minutes, second = divmod(int(abs(seconds)), 60)
    hours, minute = divmod(minutes, 60)
    text = f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
    return f"−{text}" if seconds <= -1 else text


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"
