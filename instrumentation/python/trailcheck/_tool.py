"""Wraps a function, a coroutine function or a generator, and leaves it the kind of function that it was."""

import functools
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Mapping
from typing import ParamSpec, TypeVar, cast, get_args

from ._call import Call, EffectClass, ToolSpec
from ._capture import Place
from ._chunks import Chunks
from ._json_writer import JsonWriter
from ._spans import within

P = ParamSpec("P")
R = TypeVar("R")

_Begin = Callable[..., Call]

# A framework's context is no argument of the model's, and holds the app's dependencies and secrets.
_FRAMEWORKS = (
    "agent_framework",
    "agents",
    "fastmcp",
    "google",
    "langchain",
    "langgraph",
    "llama_index",
    "mcp",
    "pydantic_ai",
    "strands",
    "workflows",
)
_CONTEXTS = ("Context", "ContextWrapper", "Runtime")


def tool(
    name: str,
    *,
    effect: EffectClass | None = None,
    schema: Mapping[str, object] | None = None,
    args: Callable[..., Mapping[str, object]] | None = None,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Records each call of the decorated function as a step of the enclosing run, and changes nothing that it does.

    `schema` is the JSON Schema of the arguments. `args` is given the call's parameters and returns the arguments to
    record. Without it they are those that the caller passed, by name, less `self`, `cls` and a framework's context.
    """
    if not isinstance(name, str):
        raise TypeError('give the tool its name, as in @tool("issue_refund")')
    if effect not in (None, *get_args(EffectClass)):
        raise ValueError(f"a tool's effect must be one of {get_args(EffectClass)}, not {effect!r}")
    definition = schema and JsonWriter().write([{"type": "function", "name": name, "parameters": schema}]).text
    spec = ToolSpec(name, effect, definition or None)

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        named = args or _argument_namer(function)

        def begin(*positional: object, **keywords: object) -> Call:
            return Call(spec, lambda: named(*positional, **keywords))

        return cast("Callable[P, R]", functools.wraps(function)(_wrap(function, begin, Place("result", name))))

    return decorate


def _argument_namer(function: Callable[..., object]) -> Callable[..., Mapping[str, object]]:
    """Rules refer to arguments by name, so arguments are always recorded as an object."""
    signature = inspect.signature(function)

    def named(*positional: object, **keywords: object) -> Mapping[str, object]:
        arguments: dict[str, object] = {}
        for index, (name, value) in enumerate(signature.bind_partial(*positional, **keywords).arguments.items()):
            if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                arguments.update(value)
            elif index > 0 or name not in ("self", "cls"):
                arguments[name] = value
        return {name: value for name, value in arguments.items() if not _is_context(type(value))}

    return named


def _is_context(kind: type) -> bool:
    return kind.__name__.endswith(_CONTEXTS) and kind.__module__.partition(".")[0] in _FRAMEWORKS


def _wrap(function: Callable[..., object], begin: _Begin, place: Place) -> Callable[..., object]:
    if inspect.isasyncgenfunction(function):
        return _wrap_async_generator(function, begin, place)
    if inspect.isgeneratorfunction(function):
        return _wrap_generator(function, begin, place)

    async def coroutine(*positional: object, **keywords: object) -> object:
        return await cast("Awaitable[object]", plain(*positional, **keywords))

    def plain(*positional: object, **keywords: object) -> object:
        call = begin(*positional, **keywords)
        try:
            with within(call.context):
                result = function(*positional, **keywords)
        except BaseException as error:
            call.raised(error)
            raise
        # A plain function gives a coroutine too when it is another decorator's wrapper around a coroutine function.
        if inspect.iscoroutine(result):
            return _follow_coroutine(call, result)
        call.returned(result)
        return result

    return coroutine if inspect.iscoroutinefunction(function) else plain


async def _follow_coroutine(call: Call, coroutine: Awaitable[object]) -> object:
    try:
        with within(call.context):
            result = await coroutine
    except BaseException as error:
        call.raised(error)
        raise
    call.returned(result)
    return result


class _Stream:
    """A call that yields. Its context is active only while the generator's own code runs, not the reader's."""

    def __init__(self, call: Call, place: Place) -> None:
        self.call = call
        self._chunks = Chunks(place)

    def add(self, chunk: object) -> None:
        if self.call.wants_result:
            self._chunks.add(chunk)

    def end(self, cause: BaseException) -> None:
        if isinstance(cause, StopIteration | StopAsyncIteration | GeneratorExit):
            self.call.end(self._chunks.content(is_finished=not isinstance(cause, GeneratorExit)))
        else:
            self.call.raised(cause)


def _wrap_generator(
    function: Callable[..., Generator[object, object, object]], begin: _Begin, place: Place
) -> Callable[..., object]:
    def generate(*positional: object, **keywords: object) -> Generator[object, object, object]:
        generator = function(*positional, **keywords)
        stream = _Stream(begin(*positional, **keywords), place)
        resume = functools.partial(generator.send, None)
        while True:
            try:
                with within(stream.call.context):
                    chunk = resume()
            except StopIteration as stop:
                stream.end(stop)
                return stop.value
            except BaseException as error:
                stream.end(error)
                raise
            stream.add(chunk)
            try:
                resume = functools.partial(generator.send, (yield chunk))
            except BaseException as thrown:
                resume = functools.partial(generator.throw, thrown)

    return generate


def _wrap_async_generator(
    function: Callable[..., AsyncGenerator[object, object]], begin: _Begin, place: Place
) -> Callable[..., object]:
    async def generate(*positional: object, **keywords: object) -> AsyncGenerator[object, object]:
        generator = function(*positional, **keywords)
        stream = _Stream(begin(*positional, **keywords), place)
        resume: Awaitable[object] = generator.asend(None)
        while True:
            try:
                with within(stream.call.context):
                    chunk = await resume
            except StopAsyncIteration as stop:
                stream.end(stop)
                return
            except BaseException as error:
                stream.end(error)
                raise
            stream.add(chunk)
            try:
                resume = generator.asend((yield chunk))
            except BaseException as thrown:
                resume = generator.athrow(thrown)

    return generate
