"""What a running program tells the tools. Each of these is one call to `QMPI_Control`."""

from __future__ import annotations

import ctypes
import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, SupportsFloat, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The values of qmpi.h.
_SUCCESS, _ERR_NO_TOOL = 0, 1
_COMMANDS = {"off": 0, "on": 1, "flush": 2}
_REGION_BEGIN, _REGION_END, _VALUE = 3, 4, 5
_OWN_COMMANDS = range(1024, 2**31)
_ALL_TOOLS = b"*"


class _Value(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("value", ctypes.c_double))


def _find_control(process: ctypes.CDLL) -> Callable[[bytes, int, object], int]:
    return getattr(process, "QMPI_Control", lambda tool, command, argument: _ERR_NO_TOOL)


# Marks are short, and a thread that gave up the interpreter's lock for one might wait milliseconds to get it back.
_mark = _find_control(ctypes.PyDLL(None))
# A command may wait for the disk.
_command = _find_control(ctypes.CDLL(None))


def _encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, as in qmpi.region('solve'), not {type(name).__name__}")
    if "\0" in name:
        raise ValueError(f"the name {name!r} has a null character")
    return name.encode(errors="backslashreplace")


class region:
    """A named part of the program, as a context manager or a decorator.

    The tools report the MPI calls of each region apart. Regions nest, and belong to the thread that begins them.
    """

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = _encode(name)

    def __enter__(self) -> None:
        _mark(_ALL_TOOLS, _REGION_BEGIN, self._name)

    def __exit__(self, *exception: object) -> None:
        _mark(_ALL_TOOLS, _REGION_END, self._name)

    def __call__(self, function: _Function) -> _Function:
        """Makes each call of the function a region."""
        suspends = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
        if any(test(function) for test in suspends):
            raise TypeError(
                "a generator or a coroutine returns before its body runs: use `with qmpi.region(...)` in it"
            )

        @functools.wraps(function)
        def inside_region(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(_Function, inside_region)


def value(name: str, number: SupportsFloat) -> None:
    """Records one sample of a quantity, such as this rank's load. The report compares the ranks' means."""
    _mark(_ALL_TOOLS, _VALUE, ctypes.byref(_Value(_encode(name), float(number))))


def control(tool: str, command: str | int) -> bool:
    """Sends a command to the tool of this name, or with "*" to all, and returns whether any took it.

    The command is "on", "off", "flush", or the number of one of a tool's own, which begin at 1024.
    """
    if isinstance(command, str):
        number = _COMMANDS.get(command.strip().lower())
    else:
        number = command if operator.index(command) in _OWN_COMMANDS else None
    if number is None:
        raise ValueError(f"{command!r} is no command: use 'on', 'off', 'flush', or a tool's own number from 1024 up")
    return _command(_encode(tool).strip(), int(number), None) == _SUCCESS
