"""A policy in its own terms, here or on a server: named arrays in, a table of actions out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vt_bridge_ros.core.arrays import Floats, Pixels
from vt_bridge_ros.core.config.profile import ASYNCHRONOUS, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import Progress

# Each has the axes batch and time, oldest first. Images are then height, width and colour.
type Inputs = Mapping[str, Floats | Pixels]
CONNECTING_S = 10.0


@dataclass(frozen=True)
class Signature:
    """Each image's width and height, or None if any will do; each vector's length; and an action's."""

    images: dict[str, tuple[int, int] | None]
    vectors: dict[str, int]
    action: int


class Policy(ABC):
    # openpi's server does not say what it takes.
    signature: Signature | None = None
    history = 0
    # How long a server may take to answer, in seconds. Its first answer may wait for a compiler.
    timeout = 300.0

    def load(self) -> None:  # noqa: B027  (only a checkpoint has anything to load)
        """Do what takes minutes, once the signature is known to fit."""

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def infer(self, inputs: Inputs, instructions: Sequence[str], progress: Progress) -> Floats:
        """Batch, step and action. With rows left of the last chunk, the batch is of one."""

    def close(self) -> None:  # noqa: B027  (only a server has anything to close)
        """Give up what others may need."""


class Server(Policy):
    # What the server says of its model when we connect.
    identity = ""

    def _identify(self, identity: str) -> None:
        if self.identity not in ("", identity):
            raise UserError("the server now runs another model; start the graph again")
        self.identity = identity


def continues(profile: Profile) -> bool:
    """Whether the rest of one chunk can guide the next. Offsets from an older observation cannot."""
    return profile.policy.schedule == ASYNCHRONOUS and not (profile.backbone and profile.backbone.kind == "relative")
