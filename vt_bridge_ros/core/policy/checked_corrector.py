"""Calling a corrector whose code may be wrong. Whatever it does, the result is a usable offset or a clear fault."""

import math
import sys
import traceback
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vt_bridge_ros.core.arrays import Configuration, Load, Offset
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample

# How a trip's reason begins if a corrector's code is at fault.
BROKEN = "the corrector's code is at fault"
NOT_FINITE = "the correction is not finite; check the wrench and the corrector"


class CorrectorError(UserError):
    """A corrector raised an exception, or returned something that is no offset."""


class CheckedCorrector:
    """A corrector's hooks, which here raise only `CorrectorError`.

    Arrays are copied on their way in and out, so a corrector that changes one in place harms nobody else.
    """

    def __init__(self, corrector: Corrector, dof: int) -> None:
        self.window_length = corrector.window_length
        self._corrector = corrector
        self._shape = (dof,)

    def begin_episode(self) -> None:
        try:
            self._corrector.begin_episode()
        except Exception as error:
            raise self._raised("begin_episode", error) from error

    def begin_chunk(self, plan: Configuration) -> None:
        try:
            self._corrector.begin_chunk(plan.copy())
        except Exception as error:
            raise self._raised("begin_chunk", error) from error

    def correct(self, window: Load, index: int) -> Offset:
        try:
            returned = self._corrector.correct(window.copy(), index)
        except Exception as error:
            raise self._raised("correct", error) from error
        return self._offset("correct", returned)

    def refine(self, duration: float, load: Load, measured: Configuration, planned: Configuration) -> Offset | None:
        try:
            returned = self._corrector.refine(SensorSample(duration, load.copy(), measured.copy(), planned.copy()))
        except Exception as error:
            raise self._raised("refine", error) from error
        return None if returned is None else self._offset("refine", returned)

    def _raised(self, hook: str, error: Exception) -> CorrectorError:
        return CorrectorError(f"{BROKEN}: `{hook}` raised {describe_exception(error, type(self._corrector))}")

    def _offset(self, hook: str, returned: ArrayLike) -> Offset:
        try:
            offset = np.array(returned, float)
        except (TypeError, ValueError):
            offset = np.empty(0)
        if offset.shape != self._shape:
            shown = " ".join(repr(returned).split())[:80]
            raise CorrectorError(f"{BROKEN}: `{hook}` returned {shown}; return an offset of {self._shape[0]} numbers")
        if not math.isfinite(sum(offset.tolist())):
            raise CorrectorError(NOT_FINITE)
        return offset


def describe_exception(error: BaseException, code: Path | type) -> str:
    """Return an exception's type and message in one line, with the last line that ran in this file or class's file."""
    file = str(code) if isinstance(code, Path) else getattr(sys.modules.get(code.__module__), "__file__", None)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f" in line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{place} ({first_line(error)})"
