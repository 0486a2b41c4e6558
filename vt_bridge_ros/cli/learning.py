"""From bags to a backbone and its corrector."""

from pathlib import Path
from typing import Annotated

import typer

from vt_bridge_ros.cli.options import Bags, FallbackInstruction, Out, ProfileName, Seed
from vt_bridge_ros.core.profile import CARTESIAN
from vt_bridge_ros.data.provenance import Poses, ResidualRecord, Setting
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

app = typer.Typer()

Steps = Annotated[int, typer.Option(min=1, help="Training steps.")]


@app.command()
def dataset(
    bags: Bags,
    out: Out,
    actions: Annotated[Poses, typer.Option(case_sensitive=False, help="The poses to learn.")] = Poses.EXECUTED,
    instruction: FallbackInstruction = "",
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Turn demonstrations into a LeRobot dataset."""
    from vt_bridge_ros.data.bags import find_bags
    from vt_bridge_ros.data.lerobot_export import export

    found = find_bags(bags)
    record = export(found, load_profile(profile), out, actions, instruction)
    print(f"{len(record.episodes)} of {len(found)} episodes are in {out}.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def finetune(
    context: typer.Context,
    dataset: Annotated[Path, typer.Argument(help="The output of `dataset`.")],
    out: Out,
    policy: Annotated[str, typer.Option(help="A lerobot policy type, or a checkpoint to start from.")] = "stand_in",
    steps: Steps = 1500,
    batch_size: Annotated[int, typer.Option(min=2, help="Samples in a step.")] = 32,
    seed: Seed = 0,
) -> None:
    """Train a backbone with lerobot's trainer, which gets all other options. Run it again to resume."""
    from vt_bridge_ros.training import finetune as trainer

    print(f"The backbone is in {trainer.finetune(dataset, out, policy, steps, batch_size, seed, context.args)}.")


@app.command()
def residuals(
    bags: Bags,
    backbone: Annotated[Path, typer.Option(help="A lerobot checkpoint.")],
    out: Out,
    target: Annotated[Poses, typer.Option(case_sensitive=False, help="The poses to correct toward.")] = Poses.DESIRED,
    stride: Annotated[int, typer.Option(min=1, help="Start a chunk at every this many frames.")] = 2,
    instruction: FallbackInstruction = "",
    seed: Seed = 0,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Replay the backbone on demonstrations, and store what it should have added. Run it again to resume."""
    from vt_bridge_ros.backbones.checkpoints import find_backbone
    from vt_bridge_ros.data.bags import find_bags
    from vt_bridge_ros.data.residuals import build
    from vt_bridge_ros.system.files import fingerprint

    settings, found, folder = load_profile(profile), find_bags(bags), find_backbone(backbone)
    record = ResidualRecord(
        setting=Setting.of(settings),
        horizon=settings.policy.horizon,
        wrench_frame=settings.wrench.frame,
        wrench_sign=settings.wrench.sign,
        backbone=fingerprint(folder),
        target=target,
        contact_force=settings.wrench.contact_force,
        stride=stride,
        seed=seed,
    )
    # Only now, since it takes seconds and a mistake above should show at once.
    from vt_bridge_ros.backbones.lerobot_policy import LerobotBackbone

    count = build(found, settings, LerobotBackbone(folder, settings), record, out, instruction)
    print(f"{count} of {len(found)} episodes are in {out}.")


@app.command()
def train(
    residuals: Annotated[Path, typer.Argument(help="The output of `residuals`.")],
    out: Out,
    steps: Steps = 700,
    step_index: Annotated[bool, typer.Option("--step-index", help="Tell the head which step it corrects.")] = False,
    seed: Seed = 0,
) -> None:
    """Train the residual adapter. Run it again to resume."""
    from vt_bridge_ros.correctors.checkpoint import Architecture
    from vt_bridge_ros.training import train_corrector

    record = train_corrector.train(residuals, out, Architecture(step_index=step_index), steps, seed)
    unit = "mm" if record.data.setting.action_space == CARTESIAN else "mrad"
    print(
        f"The corrector is in {out}. On {len(record.validation_episodes)} held-out episodes its error is "
        f"{1000 * record.validation_error:.1f} {unit}, "
        f"against {1000 * record.zero_error:.1f} {unit} with no correction."
    )
