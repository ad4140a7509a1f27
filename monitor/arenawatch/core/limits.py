"""The largest inputs that Arenawatch accepts. docs/inputs.md states them for users."""

MAX_FRAME_PIXELS = 8192 * 8192
MAX_OBJECTS = 2000  # in one frame
MAX_ARENAS = 1536  # in one picture: the largest standard plate
MAX_TABLE_ROWS = 100_000_000  # two days of 20 objects at 30 frames a second
MAX_IDS = 5_000_000  # in one table; each is held as text while the table is read
MAX_MODEL_BYTES = 512 * 2**20  # on disk, and unpacked
