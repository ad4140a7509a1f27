"""A request to mute a camera, or one of its arenas."""

from typing import Annotated

import msgspec

# Muting is for chores. A camera that should stay quiet for longer belongs out of the config.
MAX_MUTE_S = 7 * 86400
MAX_REASON_LENGTH = 200


class MuteRequest(msgspec.Struct, forbid_unknown_fields=True):
    seconds: Annotated[float, msgspec.Meta(ge=0, le=MAX_MUTE_S)]
    reason: Annotated[str, msgspec.Meta(max_length=MAX_REASON_LENGTH)] = ""
    arena: str | None = None
