"""`region()`, which measures memory across a `with` block or a function call."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import functools
import inspect
from collections.abc import Iterator
from typing import Any, Callable, TypeVar, cast, overload

from . import _client, _shim, _text, _torch
from ._errors import Error, NotTracedError, not_traced

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class Span:
    """Bytes before and after a region, and the most in between. What is unknown is None."""

    start: int | None
    end: int | None
    peak: int | None = None

    @property
    def change(self) -> int | None:
        return None if self.start is None or self.end is None else self.end - self.start


@dataclasses.dataclass
class _Visit:
    """One pass through a region, with the analyzer's answers at its two ends."""

    name: str
    number: int
    is_traced: bool
    before: dict[str, Any] = dataclasses.field(default_factory=dict)
    after: dict[str, Any] = dataclasses.field(default_factory=dict)
    # PyTorch's own count of tensor bytes on Apple's GPU, at each end.
    mps: list[int | None] = dataclasses.field(default_factory=list)
    error: Error | None = None

    def ask(self, what: str, **details: object) -> dict[str, Any]:
        """Keeps any error until a figure is read, since a region must not stop the code in it."""
        self.mps.append(_torch.mps_tensor_bytes())
        try:
            return _client.ask(what, **details)
        except Error as error:
            self.error = self.error or error
            return {}


# The regions that are open, innermost last. Each thread and each asyncio task has its own list.
_open: contextvars.ContextVar[tuple[tuple[Region, _Visit], ...]] = contextvars.ContextVar(
    "vramtrace.regions", default=()
)


class Region:
    """What `region()` returns. It can be entered many times; its figures are of the last to end."""

    def __init__(self, name: str | None, device: object, empty_cache: bool) -> None:
        self.name = name
        self._device = _torch.device_name(device)
        self._empty_cache = empty_cache
        self._last: _Visit | None = None
        self._newest: _Visit | None = None

    def _begin(self, name: str) -> _Visit:
        visit = _Visit(name, _client.new_number(), _shim.is_active())
        if visit.is_traced:
            if self._empty_cache:
                _torch.empty_cache()
            visit.before = visit.ask("host")
            _shim.begin_region(visit.number, name)
        return visit

    def _end(self, visit: _Visit) -> None:
        if visit.is_traced:
            if self._empty_cache:
                _torch.empty_cache()
            _shim.end_region(visit.number)
            visit.after = visit.ask("region", region=visit.number, device=self._device)
        self._last = visit

    def __enter__(self) -> Region:
        self._newest = self._begin(self.name or "region")
        _open.set((*_open.get(), (self, self._newest)))
        return self

    def __exit__(self, *exception: object) -> None:
        # A generator can enter a region in one thread and leave it in another, where it is not in
        # the list of open ones. Then the newest visit is the one that ends.
        visit = next((it for owner, it in reversed(_open.get()) if owner is self), self._newest)
        _open.set(tuple(entry for entry in _open.get() if entry[1] is not visit))
        if visit is not None:
            self._end(visit)

    def __call__(self, function: Function) -> Function:
        name = self.name or str(getattr(function, "__qualname__", "region"))

        @contextlib.contextmanager
        def visiting() -> Iterator[None]:
            visit = self._begin(name)
            try:
                yield
            finally:
                self._end(visit)

        def call(*arguments: Any, **options: Any) -> Any:
            with visiting():
                return function(*arguments, **options)

        async def wait(*arguments: Any, **options: Any) -> Any:
            with visiting():
                return await function(*arguments, **options)

        def generate(*arguments: Any, **options: Any) -> Any:
            with visiting():
                return (yield from function(*arguments, **options))

        wrapper: Callable[..., Any] = call
        if inspect.iscoroutinefunction(function):
            wrapper = wait
        elif inspect.isgeneratorfunction(function):
            wrapper = generate
        return cast(Function, functools.wraps(function)(wrapper))

    def _visit(self) -> _Visit:
        if not _shim.is_active():
            raise not_traced()
        if self._last is None:
            raise Error(f"{self!r} has no figures until it has ended")
        if not self._last.is_traced:
            raise NotTracedError(f"{self!r} has no figures: it began before vramtrace.start()")
        if self._last.error is not None:
            raise self._last.error
        _client.warn_of_loss(self._last.after)
        return self._last

    def _layer(self, layer: str) -> list[int]:
        return cast("list[int]", self._visit().after["layers"][layer])

    def _host(self, what: str) -> Span:
        visit = self._visit()
        return Span(visit.before["host"][what], visit.after["host"][what])

    @property
    def device(self) -> str:
        """The device that was asked for; else the GPU whose use rose most; else "cpu"."""
        return str(self._visit().after["device"])

    @property
    def start(self) -> int:
        """The bytes in use at the start: tensors, and what libraries allocate directly."""
        return self._layer("in_use")[0]

    @property
    def end(self) -> int:
        return self._layer("in_use")[1]

    @property
    def peak(self) -> int:
        return self._layer("in_use")[2]

    @property
    def change(self) -> int:
        return self.end - self.start

    @property
    def tensors(self) -> Span:
        """What PyTorch's allocator, or another pool, had handed out."""
        before, after = self._visit().mps
        if after is not None and self.device.startswith("metal"):
            return Span(before or 0, after)
        return Span(*self._layer("framework"))

    @property
    def driver(self) -> Span:
        """All that the process had taken from the device, caches included."""
        return Span(None, None) if self.device == "cpu" else Span(*self._layer("driver"))

    @property
    def process(self) -> Span:
        """The process's resident host memory."""
        return self._host("resident")

    @property
    def system(self) -> Span:
        """The machine's host memory that is not available."""
        return self._host("system")

    def __repr__(self) -> str:
        return f"vramtrace.region({self.name!r})"

    def __str__(self) -> str:
        spans = {
            "tensors": self.tensors,
            "all in use": Span(self.start, self.end, self.peak),
            "driver total": self.driver,
            "process memory": self.process,
            "system memory": self.system,
        }
        if spans["all in use"] == spans["tensors"]:
            del spans["all in use"]
        rows = [[f"{self._visit().name} on {self.device}", "Before", "After", "Diff", "Peak"]]
        for label, span in spans.items():
            ends = [_text.size(span.start), _text.size(span.end)]
            rows.append([label, *ends, _text.change(span.start, span.end), _text.size(span.peak)])
        return _text.table(rows, to_the_right={1, 2, 3, 4})

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self) if self._last is not None and self._last.is_traced else repr(self))


@overload
def region(
    name: str | None = None, *, device: object = None, empty_cache: bool = False
) -> Region: ...
@overload
def region(name: Function) -> Function: ...
def region(name: Any = None, *, device: object = None, empty_cache: bool = False) -> Any:
    """Measures a `with` block, or each call of the function that it decorates.

    `empty_cache` collects garbage and empties PyTorch's cache before and after.
    """
    if callable(name):
        return Region(None, device, empty_cache)(name)
    return Region(None if name is None else str(name), device, empty_cache)
