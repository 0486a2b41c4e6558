"""The interface of a policy, local or on a server: named arrays go in, and a chunk of actions comes out.

A policy works in the names and units that it was trained with. `MappedBackbone` translates them to the robot's.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vt_bridge_ros.core.arrays import Floats, Pixels
from vt_bridge_ros.core.config.profile import ASYNCHRONOUS, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import Progress

# By the policy's name for each input: vectors of shape (batch, time, size), and images of shape
# (batch, time, height, width, 3). The time axis runs from the oldest observation to the newest.
type Inputs = Mapping[str, Floats | Pixels]

CONNECT_TIMEOUT_S = 10.0


@dataclass(frozen=True)
class Signature:
    """The names and sizes of a policy's inputs, and the size of its action."""

    # Width and height in pixels, or None if the policy resizes that image itself.
    image_sizes: dict[str, tuple[int, int] | None]
    vector_sizes: dict[str, int]
    action_size: int


class Policy(ABC):
    """A model that predicts chunks of actions."""

    # None if the inputs are unknown, as they are behind openpi's server.
    signature: Signature | None = None
    # How many earlier observations it takes beside the newest.
    history = 0
    # How long a server may take to answer, in seconds. The default is for the first answer, which may wait for the
    # model to be compiled.
    timeout_s = 300.0

    def load(self) -> None:  # noqa: B027  (only a checkpoint has anything to load)
        """Load the weights. That can take minutes, so it is done only after the signature has been checked."""

    @abstractmethod
    def reset(self, seed: int) -> None:
        """Prepare for a new episode. A local policy seeds its random numbers; a server draws its own."""

    @abstractmethod
    def infer(self, inputs: Inputs, instructions: Sequence[str], progress: Progress) -> Floats:
        """Return actions of shape (batch, steps, action size), given one instruction for each entry of the batch.

        If `progress.left` is not zero, the new chunk continues the previous one, and the batch has one entry.
        """

    def close(self) -> None:  # noqa: B027  (only a server has anything to close)
        """Close the connection to a server, so that another client can use it."""


class Server(Policy):
    """A policy in another process, reached over the network."""

    # Identifies the model, from what the server reported at the first connection.
    identity = ""

    def _check_identity(self, identity: str) -> None:
        """Remember the model's identity at the first connection, and refuse a different one at any later one."""
        if self.identity not in ("", identity):
            raise UserError("the server now runs another model; start the graph again")
        self.identity = identity


def allows_real_time_chunking(profile: Profile) -> bool:
    """Return whether the unexecuted rest of one chunk may guide the prediction of the next.

    Only the asynchronous schedule leaves such a rest. Relative actions cannot use it, because they are offsets from
    an older observation.
    """
    relative = profile.backbone is not None and profile.backbone.kind == "relative"
    return profile.policy.schedule == ASYNCHRONOUS and not relative
