"""A corrector with a trainer: it learns the demonstrations' press, and adds the spring stretch that makes that force.

Copy this file, and change the lines that are marked CHANGE. Then train it, and run what training wrote:

    vt-bridge train out/residuals --method trained_corrector.py --set ramp_s=0.4 --out out/learned-press
    vt-bridge up --backbone out/backbone --corrector out/learned-press
"""

import numpy as np

from vt_bridge_ros import Settings, TrainableCorrector, TrainingJob, TrainingResult


class PressSettings(Settings):
    # CHANGE: the parameters of your trainer and your law. The checkpoint stores them.
    quantile: float = 0.9
    ramp_s: float = 0.5


class LearnedPress(TrainableCorrector):
    # CHANGE: the name under which commands and reports show it.
    method = "learned-press"
    settings = PressSettings()

    @classmethod
    def train(cls, job: TrainingJob) -> TrainingResult:
        """Return named arrays. If you need torch, import it in here, so that the adapter never loads it."""
        # CHANGE: what is learned. Here it is the force on the robot at the peak of a firm demonstration.
        peaks = []
        for episode in job.training:
            forces = episode.load[:, :3]
            peaks.append(forces[np.linalg.norm(forces, axis=1).argmax()])
        size = np.quantile(np.linalg.norm(peaks, axis=1), job.settings.quantile)
        direction = -np.mean(peaks, axis=0)
        return TrainingResult({"direction": direction / np.linalg.norm(direction), "force_n": size})

    def begin_episode(self) -> None:
        self.fraction = 0.0

    def begin_chunk(self, plan: np.ndarray) -> None:
        # How far each row of the new plan moves along the press within the next five steps, in m.
        depths = plan[:, :3] @ self.weights["direction"]
        self.advances = depths.take(np.arange(len(plan)) + 5, mode="clip") - depths

    def correct(self, window: np.ndarray, index: int) -> list[float]:
        """Return the offset for row `index` of the plan. This runs once in each step, 30 times a second by default."""
        # CHANGE: the law. Here the offset ramps up in contact, and down in the air or when the plan retreats.
        direction = self.weights["direction"]
        in_contact = -window[-1, :3] @ direction > self.profile.wrench.contact_force
        change = 1 / (self.settings.ramp_s * self.profile.policy.rate)
        if not in_contact or self.advances[index] < -0.001:
            change = -change
        self.fraction = np.clip(self.fraction + change, 0, 1)
        stretch_m = self.fraction * self.weights["force_n"] / self.profile.controller.stiffness
        return [*(stretch_m * direction), 0.0, 0.0, 0.0]
