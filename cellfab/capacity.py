"""How much a board holds, and what a model costs there."""

from dataclasses import dataclass

LANES = 16
"""Counters in the readout: so many channels, or classes, are handled at once."""
MAX_COUNT = 2047
"""The most that one of those counters holds."""
MAX_SAMPLE_BYTES = 2048
MAX_DISTANCE = 127
MAX_LENGTH = 4096
"""Cells in a reservoir's row."""
MAX_WINDOW = 16
"""Height and width of an any-pool window."""
MAX_WINDOWS_ACROSS = 256
"""Windows side by side in an any-pool whose windows are more than one line high."""
GROUP_HEADER_WORDS = 9


@dataclass(frozen=True, kw_only=True)
class Capacity:
    """The sizes that gateware is generated from, and that a board reports over the link."""

    memory_words: int = 16384
    """64-bit words of model memory."""
    nodes: int = 8192
    """Input bits plus cells of a CORPSE network."""
    sample_bytes: int = 2048
    """Two bytes for each int16 and one for each eight bits."""
    classes: int = 64
    stages: int = 3
    """Generations of the reservoir pipeline; zero where there is no reservoir."""
    pipelines: int = 1
    """Groups of LANES channels that run at the same time."""
    window_bytes: int = 2000
    """Bytes that may follow the oldest unanswered request."""

    def words_for_groups(self, n_classes: int) -> int:
        """Memory that is left for a reservoir's groups after its bias and framing."""
        return self.memory_words - n_classes - 2


def group_words(*, n_windows: int, n_channels: int, pool: str, n_classes: int, bits: int) -> int:
    """Words of model memory that one group of a reservoir takes, weights included."""
    n_features = n_windows * n_channels
    if pool == "count":
        return GROUP_HEADER_WORDS + -(-n_features * n_classes // 8)
    return (GROUP_HEADER_WORDS + n_features) * -(-n_classes // LANES) * (bits // 4)
