"""A backbone with and without a corrector on the same simulated scenes, and the forces in one recorded episode.

python compare_in_simulation.py out/backbone admittance_corrector.py 5
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from vt_bridge_ros import load_backbone, load_corrector, load_profile, read_episode, roll_out

backbone_path, corrector_path, scenes = sys.argv[1:]
profile = load_profile("fr3_demo")
backbone = load_backbone(backbone_path, profile)
corrector = load_corrector(corrector_path, profile)

for name, candidate in (("the backbone alone", None), (corrector.method, corrector)):
    # The seed draws the scene, and no demonstration has an odd one. Give `task=` for another task than the pump.
    rollouts = [roll_out(profile, 2 * scene + 1, backbone, candidate) for scene in range(int(scenes))]
    successes = sum(rollout.strict for rollout in rollouts)
    peak_n = max(rollout.peak_force for rollout in rollouts)
    print(f"{name}: {successes} of {scenes} strict, with up to {peak_n:.0f} N")

with TemporaryDirectory() as folder:
    bag = Path(folder, "episode")
    roll_out(profile, 1, backbone, corrector, bag)
    episode = read_episode(bag, profile, images=False)
    wrenches = episode.wrenches(episode.frame_times(profile), profile.policy.step)
    print(f"The recorded episode has {len(wrenches)} steps, and its sensor read up to {episode.peak_force:.0f} N.")
