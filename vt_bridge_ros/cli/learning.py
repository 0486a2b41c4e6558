"""From bags to a backbone and its corrector."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vt_bridge_ros.cli.options import BACKBONES, Bags, FallbackInstruction, Out, ProfileName, Seed
from vt_bridge_ros.core.config.profile import CARTESIAN
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.provenance import Poses, ResidualRecord, read_dataset_record
from vt_bridge_ros.system.files import lock_folder
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

if TYPE_CHECKING:
    from vt_bridge_ros.correctors.checkpoint import CorrectorRecord

app = typer.Typer()


@app.command()
def dataset(
    bags: Bags,
    out: Out,
    actions: Annotated[Poses, typer.Option(case_sensitive=False, help="The poses to learn.")] = Poses.EXECUTED,
    relative: Annotated[
        bool, typer.Option("--relative", help="For pi0 or pi0.5 to learn offsets from the state.")
    ] = False,
    instruction: FallbackInstruction = "",
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Turn demonstrations into a LeRobot dataset. Run it again to resume."""
    from vt_bridge_ros.data.bags.folders import find_bags
    from vt_bridge_ros.data.datasets.lerobot_export import export
    from vt_bridge_ros.data.loading.imported import profile_for

    found = find_bags(bags)
    record = export(found, profile_for(found, load_profile(profile)), out, actions, instruction, relative=relative)
    print(f"{len(record.episodes)} of {len(found)} episodes are in {out}.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def finetune(
    context: typer.Context,
    dataset: Annotated[Path, typer.Argument(help="The output of `dataset`, whose --actions chose the poses to learn.")],
    out: Out,
    policy: Annotated[
        str,
        typer.Option(help="smolvla, pi0, pi05, another lerobot type, or a folder or hf://OWNER/NAME to start from."),
    ] = "stand_in",
    steps: Annotated[int | None, typer.Option(min=1, help="Default: 30,000 for a VLA, 1,500 for the stand-in.")] = None,
    batch_size: Annotated[int, typer.Option(min=1, help="Samples in a step, on all GPUs together.")] = 32,
    lora: Annotated[bool, typer.Option(help="Tune a VLA with LoRA, as the paper does, or in full.")] = True,
    gpus: Annotated[int, typer.Option(min=1, max=64, help="Train on so many GPUs of this computer.")] = 1,
    seed: Seed = 0,
) -> None:
    """Train a backbone with lerobot's trainer, which gets all other options. Run it again to resume."""
    data = read_dataset_record(dataset)
    from vt_bridge_ros.training import finetune as trainer
    from vt_bridge_ros.training.recipes import choose_recipe

    recipe = choose_recipe(policy, steps, batch_size, seed, context.args, lora=lora, gpus=gpus)
    print(f"{recipe} of {data.actions} poses.", flush=True)
    print(f"The backbone is in {trainer.finetune(dataset, out, recipe)}.")


@app.command()
def residuals(
    bags: Bags,
    backbone: Annotated[str, typer.Option(help=f"{BACKBONES}.")],
    out: Out,
    contact_force: Annotated[
        float | None, typer.Option(min=0, max=1000, help="Residuals are zero below it, N. Default: the profile's.")
    ] = None,
    samples: Annotated[
        int, typer.Option(min=1, max=64, help="Chunks that a stochastic backbone draws at a start.")
    ] = 4,
    stride: Annotated[
        int | None, typer.Option(min=1, help="Frames between starts. Default: 2 for each sample.")
    ] = None,
    batch_size: Annotated[int, typer.Option(min=1, max=1024, help="Observations in one inference.")] = 16,
    instruction: FallbackInstruction = "",
    seed: Seed = 0,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Replay the backbone on demonstrations, and store what it should have added.

    Run it again to resume, or with another --contact-force, which needs no backbone.
    """
    from vt_bridge_ros.backbones.loading import SERVER_TIMEOUT_S, identify, load_backbone, locate
    from vt_bridge_ros.data.bags.folders import find_bags
    from vt_bridge_ros.data.datasets.replaying import build_residuals
    from vt_bridge_ros.data.loading.imported import profile_for, refuse_without_residuals

    found = find_bags(bags)
    refuse_without_residuals(found)
    settings = profile_for(found, load_profile(profile))
    place = locate(backbone, settings)
    record = ResidualRecord.of(settings, identify(place, settings), samples, stride, seed, contact_force)
    load = partial(load_backbone, place, settings, max(SERVER_TIMEOUT_S, settings.policy.timeout))
    with lock_folder(out):
        count, error = build_residuals(found, settings, load, record, out, instruction, batch_size)
    print(f"Free-space error: {error}\n{count} of {len(found)} episodes are in {out}.")


@app.command()
def train(
    data: Annotated[
        list[Path], typer.Argument(help="The output of `residuals`. Or bags, for dual-rate without a backbone.")
    ],
    out: Out,
    method: Annotated[
        str | None,
        typer.Option(
            help="A shipped method, or your own Python file. Default: force-servo, or vt-bridge in joint space."
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps. Default: the method's own.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change one of the method's settings. Repeat it for more."),
    ] = None,
    step_index: Annotated[
        bool, typer.Option("--step-index", help="Tell vt-bridge's head which step it corrects.")
    ] = False,
    wandb: Annotated[str, typer.Option(help="Also log the curves to this Weights & Biases project.")] = "",
    seed: Seed = 0,
    profile: Annotated[str, typer.Option(envvar="VT_BRIDGE_PROFILE", help="Needed only for bags.")] = DEFAULT_PROFILE,
) -> None:
    """Train a corrector. Run it again to resume."""
    from vt_bridge_ros.correctors.loading import find_method
    from vt_bridge_ros.data.bags.folders import find_bags, is_bag
    from vt_bridge_ros.data.loading.imported import profile_for

    chosen = find_method(method) if method else None
    changes = dict(map(_parse_assignment, assignments or []))
    if step_index:
        changes["step_index"] = True
    if len(data) == 1 and not any(map(is_bag, [data[0], *data[0].glob("[!.]*/")])):
        from vt_bridge_ros.training import corrector

        record = corrector.train(data[0], out, chosen, steps=steps, seed=seed, changes=changes, wandb=wandb)
    else:
        bags = find_bags(data)
        if not chosen:
            raise UserError(f"{data[0]} holds bags; give the output of `residuals`, or --method dual-rate")
        from vt_bridge_ros.training.from_bags import train_from_bags

        robot = profile_for(bags, load_profile(profile))
        record = train_from_bags(bags, robot, out, chosen, steps=steps, seed=seed, changes=changes, wandb=wandb)
    kind = (chosen or find_method(record.method)).kind
    print(f"The {record.method} corrector is in {out}.{_describe_errors(record, getattr(kind, 'error_unit', None))}")


def _parse_assignment(text: str) -> tuple[str, object]:
    """Split NAME=VALUE. A value is JSON, such as a number or a list, or else text."""
    name, separator, value = text.partition("=")
    if not separator:
        raise UserError(f"--set {text} has no value; write --set NAME=VALUE")
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value.strip()


def _describe_errors(record: "CorrectorRecord", unit: str | None) -> str:
    """Return a sentence on the errors on the held-out episodes, or nothing if the trainer gave none."""
    if record.validation_error is None:
        return ""

    def show(error: float) -> str:
        if unit:
            return f"{error:.1f} {unit}"
        return f"{1000 * error:.1f} {'mm' if record.data.setting.action_space == CARTESIAN else 'mrad'}"

    text = f" On {len(record.validation_episodes)} held-out episodes its error is {show(record.validation_error)}"
    if record.zero_error is not None:
        text += f", against {show(record.zero_error)} with no correction"
    if record.linear_error is not None:
        text += f" and {show(record.linear_error)} with a linear fit"
    return f"{text}."
