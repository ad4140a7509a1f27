"""HLS: a playlist of short files, each of which brings many seconds of video at once."""

import ssl
import time
from typing import BinaryIO, cast
from urllib import request
from urllib.error import URLError
from urllib.parse import unquote, urlsplit

# A longer step between timestamps is a break in them, and is not waited out.
LONGEST_STEP_S = 2.0
# After a hold-up, this much time is made up at once. More would be a burst, which a monitor drops.
CATCH_UP_S = 0.25


class Pace:
    """Lets packets pass at the speed at which they were filmed."""

    def __init__(self) -> None:
        self._stamp_s = self._due_at = 0.0

    def wait_s(self, stamp_s: float | None) -> float:
        now = time.monotonic()
        if stamp_s is not None:
            step_s, self._stamp_s = stamp_s - self._stamp_s, stamp_s
            self._due_at += step_s if 0 < step_s <= LONGEST_STEP_S else 0.0
        self._due_at = max(self._due_at, now - CATCH_UP_S)
        return self._due_at - now


class Fetcher:
    """Fetches the files of an https playlist for FFmpeg, which would forget whom to trust after the first."""

    def __init__(self, url: str, context: ssl.SSLContext, timeout_s: float) -> None:
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        logins = request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username is not None:
            logins.add_password(
                None, f"https://{host}", unquote(parts.username), unquote(parts.password or "")
            )
        self._timeout_s = timeout_s
        self._opener = request.build_opener(
            request.HTTPSHandler(context=context),
            request.HTTPCookieProcessor(),
            request.HTTPDigestAuthHandler(logins),
            request.HTTPBasicAuthHandler(logins),
        )
        # The playlist's links are relative to where any redirection leads.
        with self._opener.open(parts._replace(netloc=host).geturl(), timeout=timeout_s) as response:
            self.url: str = response.url

    def __call__(self, url: str, _flags: int, options: dict[str, str]) -> BinaryIO:
        if not url.startswith("https://"):
            raise URLError("its playlist leads to an address that is not https")
        last = int(options["end_offset"]) - 1 if "end_offset" in options else ""
        headers = {"Range": f"bytes={options['offset']}-{last}"} if "offset" in options else {}
        return cast(
            BinaryIO, self._opener.open(request.Request(url, headers=headers), timeout=self._timeout_s)
        )
