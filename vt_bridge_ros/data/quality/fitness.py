"""Whether a recording is fit to learn from. `inspect` shows these checks, and the commands that learn apply them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.arrays import Stamps
from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.messages import TELEOP
from vt_bridge_ros.core.robot.force_balance import FIRM_CONTACT, RIGID, balance
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.data.episodes import Episode, assemble, capture_for, require_robot
from vt_bridge_ros.data.labels import Labels, Outcome, describe_loss, read_labels
from vt_bridge_ros.data.loading import signals as roles
from vt_bridge_ros.data.loading.capture import Capture
from vt_bridge_ros.data.loading.imported import as_recorded
from vt_bridge_ros.data.quality import timing
from vt_bridge_ros.data.quality.problems import EVERYTHING, NEEDS_DESIRED, NEEDS_IMAGES, NOTHING, Problem, Use
from vt_bridge_ros.system.progress import progress, say

# Times wrench.contact_force. A real arm's friction alone reaches more than one.
TOUCHED = 2
# The factor by which the implied stiffness may differ from the profile's: without a remark, and at all.
STIFFNESS, MOST_STIFFNESS = 1.4, 2.0
# Metres or radians, root mean square.
EQUAL = 1e-4


@dataclass
class Examination:
    """`episode` is there if the streams make one. `measures` are in SI units, with the unit in the name."""

    problems: list[Problem]
    episode: Episode | None = None
    measures: dict[str, float] = field(default_factory=dict)

    def refusal(self, use: Use) -> str:
        return next((each.text for each in self.problems if each.bars & use), "")


def demonstrations(
    bags: Sequence[Path], profile: Profile, description: str, use: Use, instruction: str = ""
) -> Iterator[Episode]:
    """The bags that are fit for a use, one at a time. Whatever is left out is named, with the reason.

    `instruction` is for those that hold none.
    """
    images = bool(use & NEEDS_IMAGES)
    for bag in progress(bags, description):
        try:
            # Labels alone may spare the reading.
            if (found := Examination([*_label_problems(read_labels(bag))])).refusal(use) == "":
                found = examine(capture_for(bag, profile, images=images), profile, images=images)
        except (UserError, OSError) as error:
            found = Examination([Problem(explain(error), EVERYTHING)])
        if found.episode and not (found.episode.labels.instruction or instruction):
            found.problems.append(Problem("it holds no instruction; give one with --instruction", NEEDS_IMAGES))
        if reason := found.refusal(use):
            say(f"left out {bag}: {reason}")
            continue
        for each in found.problems:
            if not each.bars:
                say(f"kept {bag}, but {each.text}")
        assert found.episode
        yield found.episode


def examine(capture: Capture, profile: Profile, *, images: bool, stiffness_known: bool = True) -> Examination:
    found = Examination([Problem(text) for text in capture.damage])
    signals: dict[str, roles.Signal] = {}
    labels = capture.labels
    try:
        profile = as_recorded(profile, labels)
        require_robot(labels, profile)
        signals, lacks = roles.read_signals(capture, profile, images=images)
        found.problems += [*lacks, *(each for signal in signals.values() for each in signal.problems)]
        found.problems += timing.clock_problems(signals)
        if not any(each.bars == EVERYTHING for each in lacks):
            found.episode = assemble(capture, signals, profile)
    except UserError as error:
        found.problems.append(Problem(str(error), EVERYTHING))
    episode = found.episode
    found.problems[:0] = _label_problems(episode.labels if episode else labels)
    if episode and len(episode.frame_times(profile)) < profile.policy.rate / 2:
        text = "its streams overlap for less than half a second; check the clocks, or record it again"
        found.problems.append(Problem(text, EVERYTHING))
        found.episode = episode = None
    gaps = list(timing.find_gaps(signals, profile, (episode.start, episode.end) if episode else None))
    if episode:
        if images and all(episode.sensors.images.values()):
            gaps += _unobserved(episode, profile, quiet=bool(gaps))
        found.episode = episode = replace(episode, gaps=np.concatenate([episode.gaps, *(spans for spans, _ in gaps)]))
    found.problems += [problem for _, problem in gaps if problem.text]
    if episode:
        found.problems += _whole_problems(episode, profile, [problem.text for spans, problem in gaps if len(spans)])
        found.problems += _force_problems(episode, profile, found.measures)
        found.problems += _desired_problems(episode, profile, found.measures, stiffness_known)
    return found


def _label_problems(labels: Labels) -> Iterator[Problem]:
    if labels.method not in ("", TELEOP):
        yield Problem(f"it is a rollout of {labels.method}, not a demonstration", EVERYTHING)
    if labels.trip:
        yield Problem(f"the guard tripped ({labels.trip})", EVERYTHING)
    if labels.outcome not in (Outcome.STRICT, Outcome.UNMARKED):
        yield Problem(f"its outcome is {labels.outcome}; `vt-bridge episode mark` changes that", EVERYTHING)
    if labels.lost:
        yield Problem(f"the recorder lost messages: {describe_loss(labels.lost)}")


def _unobserved(episode: Episode, profile: Profile, *, quiet: bool) -> list[tuple[Stamps, Problem]]:
    """The frames for which the live backbone would have had no images. A gap that is known explains them."""
    missed, reason, step = [], "", profile.policy.step
    for time in episode.frame_times(profile).tolist():
        try:
            episode.sensors.frames(time)
        except UserError as error:
            missed.append([time - step, time + step])
            reason = f"{len(missed)} of its frames have {error}"
    return [(np.array(missed), Problem("" if quiet else reason))] if missed else []


def _whole_problems(episode: Episode, profile: Profile, causes: list[str]) -> Iterator[Problem]:
    if 2 * sum(map(len, episode.stretches(profile))) < len(episode.frame_times(profile)):
        cause = "; ".join(each.partition(";")[0] for each in causes if each)
        cameras_only = all(" camera on " in each or " no image " in each for each in causes if each)
        yield Problem(
            f"over half of it is missing: {cause}; record it again", NEEDS_IMAGES if cameras_only else EVERYTHING
        )


def _force_problems(episode: Episode, profile: Profile, measures: dict[str, float]) -> Iterator[Problem]:
    settings, forces = profile.wrench, episode.forces(episode.frame_times(profile), profile.policy.step)
    bias, peak = poses.length(episode.bias[:3]), episode.peak_force
    measures |= {
        "motion_s": seconds(episode.end - episode.start),
        "bias_n": bias,
        "peak_force_n": peak,
        "contact_share": float((forces > settings.contact_force).mean()),
    }
    # The guard has checked its own tare against the sensor's zero.
    if episode.tared != episode.start and bias > settings.max_bias:
        text = f"it starts with {bias:.1f} N on the tool, which is a contact or the sensor's bias"
        yield Problem(f"{text}; start out of contact, or raise wrench.max_bias", EVERYTHING)
    elif forces.max() < TOUCHED * settings.contact_force:
        yield Problem(
            f"it has no contact: its force stays under {forces.max() + 0.05:.1f} N, and teaches no correction"
        )
    still = np.ptp(episode.sensors.wrench.values, axis=0) == 0
    if still.any() and not still.all():
        names = ", ".join(np.array(["Fx", "Fy", "Fz", "Tx", "Ty", "Tz"])[still])
        yield Problem(f"its wrench is constant in {names}; check the sensor")


def _desired_problems(
    episode: Episode, profile: Profile, measures: dict[str, float], stiffness_known: bool
) -> Iterator[Problem]:
    if not len(episode.desired):
        return
    space, step, times = episode.sensors.space, profile.policy.step, episode.frame_times(profile)
    cartesian, forces = profile.action_space == CARTESIAN, episode.forces(times, step)
    columns, firm = slice(3 if cartesian else None), forces > FIRM_CONTACT * profile.wrench.contact_force
    # A wrench is the mean of the step before its time.
    errors = space.difference(
        episode.desired.at(times - step // 2), episode.sensors.configuration.at(times - step // 2)
    )
    errors, loads, stiffness = errors[:, columns], episode.loads(times, step)[firm, columns], space.stiffness[columns]
    lead = np.linalg.norm(errors[firm]) if cartesian else np.inf
    if np.sqrt(np.square(errors).sum(1).mean()) < EQUAL or RIGID * lead < np.linalg.norm(loads):
        text = "its desired poses equal the executed ones, so every residual would be wrong"
        yield Problem(f"{text}; record the targets that an impedance controller was given", NEEDS_DESIRED)
    elif firm.sum() >= 3:
        agreement, share = balance(stiffness * errors[firm], loads)
        if agreement < -0.5:
            text = "its wrench points along the controller's pull, so its sign contradicts the pose error"
            yield Problem(f"{text}; check wrench.sign with `vt-bridge doctor`", EVERYTHING)
        elif agreement < 0.3:
            text = "its wrench does not balance the pose error; check wrench.axes, and that the desired poses are right"
            yield Problem(text, NEEDS_DESIRED)
        else:
            implied = f"{share * stiffness[0]:.0f} N/m, not the profile's {stiffness[0]:.0f}"
            measures |= {"stiffness_n_m": share * float(stiffness[0])} if cartesian else {"stiffness_share": share}
            if stiffness_known and (factor := max(share, 1 / share)) > STIFFNESS:
                implied = implied if cartesian else f"{share:.2f} times the profile's"
                text = f"it implies a stiffness of {implied}; check controller.stiffness, and give your --profile"
                yield Problem(text, NEEDS_DESIRED if factor > MOST_STIFFNESS else NOTHING)
