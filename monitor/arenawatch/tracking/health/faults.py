"""The ways in which a camera fails, and what users are told about each."""

from dataclasses import dataclass

REASONS = {
    "dark": "The picture is too dark to see the objects; check the lights and the lens.",
    "glare": "The picture is washed out; check the lights and the camera's exposure.",
    "covered": "Something covers the camera's view; check the lens.",
    "defocused": "The picture is blurred; check the focus, and the lens for mist or dirt.",
    "bumped": "The camera or the arena has moved; put it back, or train again for the new view.",
    "wrong_scene": "The picture is not the learnt scene; check the zoom, the focus and which camera it is.",
    "frozen": "The picture has frozen: even its noise has stopped; restart the camera.",
    "crowded": "The picture has far more specks than there are objects; check for spray or dirt.",
}


@dataclass(frozen=True, slots=True)
class Fault:
    """Why the camera cannot be trusted."""

    code: str

    @property
    def reason(self) -> str:
        return REASONS[self.code]
