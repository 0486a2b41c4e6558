"""The correctors' names."""

from vt_bridge_ros.core.config.profile import CARTESIAN, ActionSpace
from vt_bridge_ros.core.errors import UserError

FORCE_SERVO = "force-servo"
VT_BRIDGE, STREAMING, VT_BRIDGE_EXECUTED = "vt-bridge", "vt-bridge-streaming", "vt-bridge-executed"
PER_CHUNK = "per-chunk"
DUAL_RATE, AGGRESSIVE, CONSERVATIVE = "dual-rate", "dual-rate-aggressive", "dual-rate-conservative"
CORRECTOR_ONLY = "corrector-only"

TRANSFORMERS = (VT_BRIDGE, STREAMING, VT_BRIDGE_EXECUTED)
DUAL_RATES = (DUAL_RATE, AGGRESSIVE, CONSERVATIVE)
CORRECTORS = (FORCE_SERVO, *TRANSFORMERS, PER_CHUNK, *DUAL_RATES, CORRECTOR_ONLY)
# What `corrector-only` has in place of a backbone's fingerprint.
FIXED_TARGET = "a fixed target"
# And what one has that learnt from bags alone.
ANY_BACKBONE = "any backbone"


def suits(trained_for: str, backbone: str) -> bool:
    return trained_for in (ANY_BACKBONE, backbone)


def best(space: ActionSpace) -> str:
    return FORCE_SERVO if space == CARTESIAN else VT_BRIDGE


def choose(kind: str, name: str, choices: tuple[str, ...]) -> str:
    if name.lower() not in choices:
        raise UserError(f"no {kind} {name!r}; choose from {', '.join(choices)}")
    return name.lower()
