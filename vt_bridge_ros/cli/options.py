"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

# The beginnings of help texts: what --backbone and --corrector take.
BACKBONES = "A lerobot checkpoint, hf://OWNER/NAME, ws://HOST:PORT (openpi), lerobot://HOST:PORT/DEPLOYMENT"
CORRECTORS = "The output of `vt-bridge train`, or a Python file with your own corrector"

ProfileName = Annotated[
    str, Option("--profile", envvar="VT_BRIDGE_PROFILE", help="A YAML file, or the name of a shipped profile.")
]
Bags = Annotated[list[Path], Argument(help="Bags, or folders of bags.")]
Out = Annotated[Path, Option(help="The folder to write.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The seed of every random choice.")]
Instruction = Annotated[str, Option(help="What the robot is told to do.")]
FallbackInstruction = Annotated[str, Option("--instruction", help="The instruction for bags that hold none.")]
Task = Annotated[str, Option(help="The task's name in bags and reports.")]
