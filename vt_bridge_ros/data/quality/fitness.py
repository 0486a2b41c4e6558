"""Whether a recording is fit to learn from. `inspect` shows these checks, and the commands that learn apply them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.config.profile import CARTESIAN, Profile
from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.messages import TELEOP
from vt_bridge_ros.core.robot.force_balance import FIRM_CONTACT_FACTOR, RIGID_STIFFNESS_N_M, balance
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.data.episodes import (
    MIN_SEGMENT_S,
    Episode,
    assemble_episode,
    read_episode_capture,
    require_robot,
)
from vt_bridge_ros.data.labels import Labels, Outcome, describe_loss, read_labels
from vt_bridge_ros.data.loading.capture import Capture
from vt_bridge_ros.data.loading.imported import as_recorded
from vt_bridge_ros.data.loading.signals import Signal, read_signals
from vt_bridge_ros.data.quality.problems import ALL_USES, NEEDS_DESIRED, NEEDS_IMAGES, NO_USE, Problem, Use
from vt_bridge_ros.data.quality.timing import Gaps, clock_problems, find_gaps
from vt_bridge_ros.system.progress import print_line, progress

# The tool has certainly touched something at this multiple of wrench.contact_force. A real arm's friction alone
# exceeds wrench.contact_force itself.
CERTAIN_CONTACT_FACTOR = 2
# The stiffness that the data implies is reported if it differs from the profile's by more than this factor.
STIFFNESS_WARNING_FACTOR = 1.4
# Beyond this factor the desired poses are unusable.
MAX_STIFFNESS_FACTOR = 2.0
# Desired and measured configurations count as equal below this root mean square error, in metres or radians.
EQUAL_TOLERANCE = 1e-4
# The balance of wrench and pose error is judged only with this many frames in firm contact.
MIN_FIRM_FRAMES = 3
# The agreement is the cosine between the pose error and the force that the robot applies. Below this value the
# wrench does not balance the error.
MIN_AGREEMENT = 0.3
# Below this agreement the wrench has the wrong sign.
WRONG_SIGN_AGREEMENT = -0.5


@dataclass
class Examination:
    """The result of checking one recording."""

    problems: list[Problem]
    # None if the streams do not make an episode.
    episode: Episode | None = None
    # Figures for `inspect`, in SI units, each with its unit in its key.
    measures: dict[str, float] = field(default_factory=dict)

    def refusal(self, use: Use) -> str:
        """Return the first problem that rules out this use, or "" if the recording is fit for it."""
        return next((problem.text for problem in self.problems if problem.rules_out & use), "")


def demonstrations(
    bags: Sequence[Path], profile: Profile, description: str, use: Use, instruction: str = ""
) -> Iterator[Episode]:
    """Yield the episodes that are fit for a use, one at a time, and print why each other bag is left out.

    `description` labels the progress bar. `instruction` is the one that the caller has for bags that hold none.
    """
    images = bool(use & NEEDS_IMAGES)
    for bag in progress(bags, description):
        try:
            # If the labels alone rule a bag out, it need not be read.
            examination = Examination(list(_label_problems(read_labels(bag))))
            if not examination.refusal(use):
                examination = examine(read_episode_capture(bag, profile, images=images), profile, images=images)
        except (UserError, OSError) as error:
            examination = Examination([Problem(explain(error), ALL_USES)])
        episode = examination.episode
        if episode and not (episode.labels.instruction or instruction):
            examination.problems.append(Problem("it holds no instruction; give one with --instruction", NEEDS_IMAGES))
        if reason := examination.refusal(use):
            print_line(f"left out {bag}: {reason}")
            continue
        for problem in examination.problems:
            if not problem.rules_out:
                print_line(f"kept {bag}, but {problem.text}")
        assert episode
        yield episode


def examine(capture: Capture, profile: Profile, *, images: bool, stiffness_known: bool = True) -> Examination:
    """Run all checks on a recording. Its episode, if it makes one, comes back with its gaps marked.

    `stiffness_known` is False for a guessed profile, whose stiffness is then not compared with the data's.
    """
    problems = [Problem(text) for text in capture.damage]
    signals: dict[str, Signal] = {}
    episode = None
    try:
        profile = as_recorded(profile, capture.labels)
        require_robot(capture.labels, profile)
        signals, missing = read_signals(capture, profile, images=images)
        problems += missing
        for signal in signals.values():
            problems += signal.problems
        problems += clock_problems(signals)
        if not any(problem.rules_out == ALL_USES for problem in missing):
            episode = assemble_episode(capture, signals, profile)
    except UserError as error:
        problems.append(Problem(str(error), ALL_USES))
    problems = [*_label_problems(episode.labels if episode else capture.labels), *problems]
    if episode and len(episode.frame_times(profile)) < MIN_SEGMENT_S * profile.policy.rate:
        text = "its streams overlap for less than half a second; check the clocks, or record it again"
        problems.append(Problem(text, ALL_USES))
        episode = None

    found_gaps = list(find_gaps(signals, profile, (episode.start, episode.end) if episode else None))
    problems += [gaps.problem for gaps in found_gaps]
    if not episode:
        return Examination(problems)
    spans = [episode.gaps, *(gaps.spans for gaps in found_gaps)]
    causes = [gaps.problem.text for gaps in found_gaps if len(gaps.spans)]
    has_images = images and all(episode.sensors.images.values())
    if has_images and (imageless := _frames_without_images(episode, profile)):
        spans.append(imageless.spans)
        # A gap that has been reported already explains these frames.
        if not found_gaps:
            problems.append(imageless.problem)
            causes.append(imageless.problem.text)

    episode = replace(episode, gaps=np.concatenate(spans))
    measures: dict[str, float] = {}
    problems += _coverage_problems(episode, profile, causes)
    problems += _force_problems(episode, profile, measures)
    problems += _desired_problems(episode, profile, measures, stiffness_known)
    return Examination(problems, episode, measures)


def _label_problems(labels: Labels) -> Iterator[Problem]:
    if labels.method not in ("", TELEOP):
        yield Problem(f"it is a rollout of {labels.method}, not a demonstration", ALL_USES)
    if labels.trip:
        yield Problem(f"the guard tripped ({labels.trip})", ALL_USES)
    if labels.outcome not in (Outcome.STRICT, Outcome.UNMARKED):
        yield Problem(f"its outcome is {labels.outcome}; `vt-bridge episode mark` changes that", ALL_USES)
    if labels.lost:
        yield Problem(f"the recorder lost messages: {describe_loss(labels.lost)}")


def _frames_without_images(episode: Episode, profile: Profile) -> Gaps | None:
    """Find the frames for which the live backbone would have had no images."""
    step = profile.policy.step
    spans = []
    reason = ""
    for time in episode.frame_times(profile).tolist():
        try:
            episode.sensors.frames(time)
        except UserError as error:
            spans.append([time - step, time + step])
            reason = str(error)
    return Gaps(np.array(spans), Problem(f"{len(spans)} of its frames have {reason}")) if spans else None


def _coverage_problems(episode: Episode, profile: Profile, causes: list[str]) -> Iterator[Problem]:
    """Rule out an episode that loses over half of its frames to gaps. `causes` are the texts of the gaps' problems."""
    usable_frames = sum(len(times) for times in episode.segments(profile))
    if 2 * usable_frames < len(episode.frame_times(profile)):
        without_remedies = "; ".join(cause.partition(";")[0] for cause in causes)
        cameras_only = all(" camera on " in cause or " no image " in cause for cause in causes)
        text = f"over half of it is missing: {without_remedies}; record it again"
        yield Problem(text, NEEDS_IMAGES if cameras_only else ALL_USES)


def _force_problems(episode: Episode, profile: Profile, measures: dict[str, float]) -> Iterator[Problem]:
    """Check the wrench for a bias, for contact and for dead axes, and add its figures to `measures`."""
    settings = profile.wrench
    forces = episode.forces(episode.frame_times(profile), profile.policy.step)
    bias_n = poses.length(episode.bias[:3])
    measures |= {
        "motion_s": seconds(episode.end - episode.start),
        "bias_n": bias_n,
        "peak_force_n": episode.peak_force,
        "contact_share": float((forces > settings.contact_force).mean()),
    }
    # The guard has checked its own tare against the sensor's zero.
    tared_by_guard = episode.tare_end == episode.start
    if not tared_by_guard and bias_n > settings.max_bias:
        text = f"it starts with {bias_n:.1f} N on the tool, which is a contact or the sensor's bias"
        yield Problem(f"{text}; start out of contact, or raise wrench.max_bias", ALL_USES)
    elif forces.max() < CERTAIN_CONTACT_FACTOR * settings.contact_force:
        # Half of the last printed digit is added, to round up.
        bound_n = forces.max() + 0.05
        yield Problem(f"it has no contact: its force stays under {bound_n:.1f} N, and teaches no correction")
    constant = np.ptp(episode.sensors.wrench.values, axis=0) == 0
    if constant.any() and not constant.all():
        names = ", ".join(np.array(["Fx", "Fy", "Fz", "Tx", "Ty", "Tz"])[constant])
        yield Problem(f"its wrench is constant in {names}; check the sensor")


def _desired_problems(
    episode: Episode, profile: Profile, measures: dict[str, float], stiffness_known: bool
) -> Iterator[Problem]:
    """Check that the desired poses are an impedance controller's targets, and add the implied stiffness to `measures`.

    In firm contact the controller's spring balances the load on the robot: stiffness * (desired - measured) = -load.
    """
    if not len(episode.desired):
        return
    space = episode.sensors.space
    step = profile.policy.step
    times = episode.frame_times(profile)
    cartesian = profile.action_space == CARTESIAN
    # Of a pose, only the position is checked.
    columns = slice(3) if cartesian else slice(None)
    firm = episode.forces(times, step) > FIRM_CONTACT_FACTOR * profile.wrench.contact_force
    # A load is the mean over the step before its time, so the error is taken in the middle of that step.
    midpoints = times - step // 2
    errors = space.difference(episode.desired.at(midpoints), episode.sensors.configuration.at(midpoints))[:, columns]
    loads = episode.loads(times, step)[firm, columns]
    stiffness = space.stiffness[columns]

    equal = np.sqrt(np.square(errors).sum(1).mean()) < EQUAL_TOLERANCE
    rigid = cartesian and RIGID_STIFFNESS_N_M * np.linalg.norm(errors[firm]) < np.linalg.norm(loads)
    if equal or rigid:
        text = "its desired poses equal the executed ones, so every residual would be wrong"
        yield Problem(f"{text}; record the targets that an impedance controller was given", NEEDS_DESIRED)
        return
    if firm.sum() < MIN_FIRM_FRAMES:
        return
    # Given spring forces in place of errors, this returns the implied stiffness as a multiple of the profile's.
    agreement, ratio = balance(stiffness * errors[firm], loads)
    if agreement < WRONG_SIGN_AGREEMENT:
        text = "its wrench points along the controller's pull, so its sign contradicts the pose error"
        yield Problem(f"{text}; check wrench.sign with `vt-bridge doctor`", ALL_USES)
        return
    if agreement < MIN_AGREEMENT:
        text = "its wrench does not balance the pose error; check wrench.axes, and that the desired poses are right"
        yield Problem(text, NEEDS_DESIRED)
        return

    if cartesian:
        measures["stiffness_n_m"] = ratio * float(stiffness[0])
        implied = f"{ratio * stiffness[0]:.0f} N/m, not the profile's {stiffness[0]:.0f}"
    else:
        measures["stiffness_share"] = ratio
        implied = f"{ratio:.2f} times the profile's"
    factor = max(ratio, 1 / ratio)
    if stiffness_known and factor > STIFFNESS_WARNING_FACTOR:
        text = f"it implies a stiffness of {implied}; check controller.stiffness, and give your --profile"
        yield Problem(text, NEEDS_DESIRED if factor > MAX_STIFFNESS_FACTOR else NO_USE)
