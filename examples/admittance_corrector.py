"""A corrector that needs no training: in contact, an admittance law moves the target until the force is right.

Copy this file, and change the lines that are marked CHANGE. Then try it in simulation:

    vt-bridge benchmark --out out/benchmark --task pump --method admittance_corrector.py --method backbone
"""

import numpy as np

from vt_bridge_ros import Corrector, SensorSample, Settings

# CHANGE: the direction in which the tool presses, in the robot's base frame.
DIRECTION = np.array([0.0, 0.0, -1.0])


class AdmittanceSettings(Settings):
    # CHANGE: your law's parameters, each with a default.
    wanted_force_n: float = 48.0
    damping_n_s_m: float = 400.0
    # The offset is taken back once the plan has retreated this far from its deepest point, and then at this speed.
    retreat_m: float = 0.002
    return_speed_m_s: float = 0.1


class Admittance(Corrector):
    # CHANGE: the name under which commands and reports show it.
    method = "admittance"
    settings = AdmittanceSettings()

    def begin_episode(self) -> None:
        # CHANGE: all state belongs here, so that nothing carries over from one episode to the next.
        self.offset_m = 0.0
        self.deepest_plan_m = -np.inf

    def refine(self, sample: SensorSample) -> list[float]:
        """Return the offset from the plan. This runs at each sensor sample, so it must be quick."""
        # CHANGE: the law. The load is the force on the robot, so a press reads as negative along its direction.
        settings = self.settings
        force_n = -sample.load[:3] @ DIRECTION
        plan_m = sample.planned[:3] @ DIRECTION
        in_contact = force_n > self.profile.wrench.contact_force
        self.deepest_plan_m = max(self.deepest_plan_m, plan_m) if in_contact else plan_m

        if in_contact and plan_m > self.deepest_plan_m - settings.retreat_m:
            speed = (settings.wanted_force_n - force_n) / settings.damping_n_s_m
        else:
            speed = -settings.return_speed_m_s
        self.offset_m = max(self.offset_m + speed * sample.duration, 0.0)

        # A translation in m and a rotation vector in rad, both in base axes.
        return [*(self.offset_m * DIRECTION), 0.0, 0.0, 0.0]
