"""When the supervisor replaces a guard or a standby."""

import subprocess
import sys

import numpy as np
import pytest
from support.profiles import changed

from vt_bridge_ros.core.guard import Memory
from vt_bridge_ros.core.guard.contact import Contact
from vt_bridge_ros.core.guard.tare import Tare
from vt_bridge_ros.nodes.guard.journal import Journal
from vt_bridge_ros.nodes.guard.supervisor import Supervisor
from vt_bridge_ros.system.isolation import new_simulation


@pytest.mark.parametrize(
    ("moving", "silence", "stalled"), [(True, 0.4, False), (True, 0.6, True), (False, 2.5, False), (False, 3.5, True)]
)
def test_only_a_guard_at_rest_may_be_silent_for_longer(profile, monkeypatch, moving, silence, stalled):
    supervisor = Supervisor(changed(profile, limits={"guard_silence": 0.5}), print)
    memory = Memory(Tare())
    if moving:
        memory = Memory(Tare(), Contact(np.zeros(7), np.zeros(6), np.zeros(3)), target=np.zeros(7))
    supervisor._journal.write(memory)
    monkeypatch.setattr(Journal, "silence", silence)
    assert bool(supervisor._stall(0)) == stalled


# The first guard fails, the second hangs at its start, and the third ends normally. Each standby ends at once.
SUPERVISOR = """
import os, sys, time
from pathlib import Path
from vt_bridge_ros.core.guard import Memory
from vt_bridge_ros.core.guard.tare import Tare
from vt_bridge_ros.nodes.guard import supervisor
from vt_bridge_ros.system.profiles import load_profile

folder = Path(sys.argv[1])
supervisor.SUCCESSOR_START_TIMEOUT_S = 0.5
supervisor.STANDBY_RESTART_INTERVAL_S = 0.05
# Standard error is a pipe that nobody reads, as a paused terminal is.
reading, writing = os.pipe()
os.set_blocking(writing, False)
while True:
    try:
        os.write(writing, bytes(4096))
    except BlockingIOError:
        break
os.set_blocking(writing, True)
os.dup2(writing, 2)

def node(role, journal):
    number = len(list(folder.glob(f"{role}*")))
    (folder / f"{role}{number}").touch()
    if role == "guard" and number == 0:
        journal.write(Memory(Tare()))
        raise OSError("a disk is full")
    if role == "guard" and number == 1:
        time.sleep(60)

profile = load_profile("ur5e_demo")
limits = profile.limits.model_copy(update={"guard_silence": 0.2})
supervisor.Supervisor(profile.model_copy(update={"limits": limits}), node).run()
"""


def test_a_guard_that_fails_or_hangs_at_its_start_is_replaced_although_the_terminal_is_paused(tmp_path):
    with new_simulation():
        assert subprocess.run([sys.executable, "-P", "-c", SUPERVISOR, tmp_path], timeout=60).returncode == 0
    assert sorted(file.name for file in tmp_path.glob("guard*")) == ["guard0", "guard1", "guard2"]
    assert len(list(tmp_path.glob("standby*"))) > 1
