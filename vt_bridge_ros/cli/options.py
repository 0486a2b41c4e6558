"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

BACKBONES = "A lerobot checkpoint, hf://OWNER/NAME, ws://HOST:PORT (openpi), lerobot://HOST:PORT/DEPLOYMENT"
ProfileName = Annotated[str, Option("--profile", envvar="VT_BRIDGE_PROFILE", help="A YAML file, or a shipped name.")]
Bags = Annotated[list[Path], Argument(help="Bags, or folders of bags.")]
Out = Annotated[Path, Option(help="The folder to write.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The seed of every random choice.")]
Instruction = Annotated[str, Option(help="What the robot is told to do.")]
FallbackInstruction = Annotated[str, Option("--instruction", help="For bags that hold none.")]
Task = Annotated[str, Option(help="The task's name in bags and reports.")]
