"""A user's own corrector: one Python file that defines one subclass of `Corrector`.

Its checkpoint holds a copy of that file. Opening a folder must not run a stranger's code, so the copy runs only if
the user names the file itself, or has trained or named a file with the same contents on this computer before.
"""

import difflib
import hashlib
import inspect
import re
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import BACKBONE, REPLAY, TELEOP
from vt_bridge_ros.core.policy.checked_corrector import describe_exception
from vt_bridge_ros.core.policy.corrector import Corrector, Settings
from vt_bridge_ros.correctors.methods import BACKBONE_DESIRED, shipped_methods
from vt_bridge_ros.correctors.trainable import TrainableCorrector
from vt_bridge_ros.system.resources import state_directory

# It becomes part of file names, and of lists that spaces separate.
METHOD_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")
# Ten seconds at the default rate.
MAX_WINDOW_LENGTH = 300
HOOKS = ("begin_episode", "begin_chunk", "correct", "refine")
# Above this, a name differs from a hook's by about one letter in ten.
MISSPELLING_SIMILARITY = 0.9


def is_python_file(reference: str | Path) -> bool:
    return Path(reference).suffix.lower() == ".py"


def read_source(path: Path) -> bytes:
    if not path.is_file():
        raise UserError(f"{path} not found; give a Python file that defines a corrector, as docs/extending.md shows")
    return path.read_bytes()


def digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()


def trust(source: bytes) -> None:
    """Remember that the user chose to run this code, so that a checkpoint which holds it may run it too."""
    record = _trust_record(source)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.touch()


def is_trusted(source: bytes) -> bool:
    return _trust_record(source).exists()


@cache
def corrector_class(path: Path, source: bytes) -> type[Corrector]:
    """Run the contents of a user's file, and return the corrector that it defines."""
    module = ModuleType(f"vt_bridge_corrector_{digest(source)[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        # The launch files and `--json` read our standard output.
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:  # A user's code raises anything.
        raise UserError(f"{path} does not run: {describe_exception(error, path)}; correct it") from error
    classes = {value for value in vars(module).values() if inspect.isclass(value) and issubclass(value, Corrector)}
    own = [kind for kind in classes if kind.__module__ == module.__name__]
    # The file may also hold base classes of its corrector.
    kinds = [kind for kind in own if not any(other is not kind and issubclass(other, kind) for other in own)]
    if len(kinds) != 1:
        raise UserError(f"{path} defines {len(kinds)} subclasses of Corrector; define one, as docs/extending.md shows")
    if problem := _problem(kinds[0]):
        raise UserError(f"the corrector in {path} {problem}")
    return kinds[0]


def _problem(kind: type[Corrector]) -> str | None:
    """Say what is wrong with a user's class, and how to mend it."""
    if not (isinstance(kind.method, str) and METHOD_NAME.fullmatch(kind.method)):
        return 'needs a name of letters, digits, - and _; set one in the class, as in `method = "admittance"`'
    if kind.method.lower() in (*shipped_methods(), BACKBONE, BACKBONE_DESIRED, REPLAY, TELEOP):
        return f"is named {kind.method!r}, as one of ours is; give its `method` another name"
    if not isinstance(kind.settings, Settings):
        return "has `settings` that are no instance of a subclass of Settings; write `settings = MySettings()`"
    if not (isinstance(kind.window_length, int) and 1 <= kind.window_length <= MAX_WINDOW_LENGTH):
        return f"has a `window_length` of {kind.window_length!r}; give a whole number from 1 to {MAX_WINDOW_LENGTH}"
    if hasattr(kind, "train") and not issubclass(kind, TrainableCorrector):
        return "has a `train` that would never run; derive it from TrainableCorrector"
    if issubclass(kind, TrainableCorrector) and (inspect.isabstract(kind) or not inspect.ismethod(kind.train)):
        return "has no trainer; add `train(cls, job)` as a @classmethod, or derive it from Corrector"
    for name in set(dir(kind)) - set(dir(TrainableCorrector)):
        similar = difflib.get_close_matches(name, HOOKS, n=1, cutoff=MISSPELLING_SIMILARITY)
        if similar and not name.startswith("_") and getattr(kind, similar[0]) is getattr(Corrector, similar[0]):
            return f"has `{name}`, which is never called; rename it to `{similar[0]}`, or to a name less like that"
    if kind.refine is Corrector.refine and kind.correct is Corrector.correct:
        return "would add nothing; give it `refine(self, sample)` or `correct(self, window, index)`"
    return None


def _trust_record(source: bytes) -> Path:
    return state_directory() / "trusted-correctors" / digest(source)
