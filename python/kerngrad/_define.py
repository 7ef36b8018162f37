"""The two ways to make a function."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, overload

import numpy as np

from ._bound import Bound, Options
from ._errors import usage
from ._function import Function
from ._kernel import Geometry, Kernel
from ._launch import resolve
from ._recorded import Recorded
from ._rules import Rule, Shape, counts
from ._signature import Signature
from ._single import Single
from ._source import Path, build
from ._spec import VALUE, Described, Spec
from ._trace import Trace


def function(
    source: Path | bytes,
    name: str | None = None,
    *,
    inputs: Sequence[str] | Mapping[str, Shape | None],
    outputs: Mapping[str, Shape],
    fixed: Mapping[str, Any] | None = None,
    global_size: Shape | None = None,
    local_size: Shape | None = None,
    grid: Shape | None = None,
    block: Shape | None = None,
    shared_bytes: Shape | None = None,
    language: str | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Sequence[Path] = (),
    options: str = "",
    device: str | None = None,
    deterministic: bool = False,
    memory_budget: int | None = None,
    sanitize: bool | None = None,
) -> Function:
    """Builds a kernel, and gives it as a function from its `inputs` to its `outputs`.

    A shape, a size or a fixed argument is a constant, the name of an argument to take it from, or
    a function whose parameters are named as arguments: `lambda x: (x.shape[0], 3)`.

    Args:
        source: Source text, the bytes of SPIR-V, or the path of a file.
        name: The kernel, if there are several; a template with its arguments.
        inputs: The parameters that a call takes, in its order; in a dict, with shapes to check.
        outputs: The buffers that the kernel writes, with their shapes. One that is among the
            inputs starts as a copy of that, and any other as zeros.
        fixed: The other parameters: values, counts of local memory, and samplers' flags.
        global_size: The number of work-items.
        local_size: The size of a work-group. By default it is a divisor of `global_size`.
        grid: The number of CUDA's blocks, in place of `global_size`.
        block: The size of each, in place of `local_size`.
        shared_bytes: The size of CUDA's dynamic shared memory.
        language: `opencl`, `cuda`, `sycl` or `spirv`, if the ending or the text does not tell.
        defines: Macros.
        include_dirs: Folders of included files.
        options: OpenCL's build options, such as `-cl-std=CL2.0`.
        device: Where to run calls on NumPy's arrays, which are then copied there and back.
        deterministic: Whether derivatives must give the same bits on every run.
        memory_budget: The most bytes that a derivative spends on tapes.
        sanitize: Whether the `cpu` device tests the bounds of each access. By default it does so
            in one extra launch, at the first call with each set of shapes.
    """
    native = build(source, name, language, defines or {}, include_dirs, options)
    signature = Signature(native, inputs, outputs, fixed or {})
    is_opencl_style = global_size is not None and grid is None and block is None
    is_cuda_style = global_size is None and local_size is None and None not in (grid, block)
    if not (is_opencl_style or is_cuda_style):
        way_out = "give `global_size` with or without `local_size`, or else `grid` and `block`"
        raise usage(f"the launch of `{native.name}` is not clear", way_out)

    def rule(what: str, given: Shape | None) -> Rule | None:
        return None if given is None else Rule(f"`{what}`", given, signature.names)

    extent = rule("global_size", global_size) or Rule("`grid`", grid, signature.names)
    group = rule("local_size", local_size) or rule("block", block)
    geometry = Geometry(extent, is_cuda_style, group, rule("shared_bytes", shared_bytes))
    settings = _options(deterministic, memory_budget, sanitize, device)
    return _OfKernel(Kernel(native, signature, geometry, settings))


@overload
def recording(body: Callable[..., Any], /) -> Function: ...
@overload
def recording(
    *, device: str | None = None, memory_budget: int | None = None, sanitize: bool | None = None
) -> Callable[[Callable[..., Any]], Function]: ...
def recording(
    body: Callable[..., Any] | None = None,
    /,
    *,
    device: str | None = None,
    memory_budget: int | None = None,
    sanitize: bool | None = None,
) -> Function | Callable[[Callable[..., Any]], Function]:
    """Makes one function of a Python function that calls others, however often.

    The body runs once for each set of shapes and integers, on placeholders for its arrays and
    floats. Reverse mode replays its launches from checkpoints, to stay within `memory_budget`.
    The other options are those of `function`.
    """
    make = partial(_OfRecording, options=_options(False, memory_budget, sanitize, device))
    return make if body is None else make(body)


def _options(
    deterministic: bool, memory_budget: int | None, sanitize: bool | None, device: str | None
) -> Options:
    if memory_budget is not None:
        (memory_budget,) = counts("`memory_budget`", (memory_budget,))
    return Options(bool(deterministic), memory_budget, sanitize, device)


def _constant(name: str, value: Any) -> Any:
    if isinstance(value, tuple | list):
        return tuple(_constant(name, it) for it in value)
    if not isinstance(value, Hashable) or hasattr(value, "__dlpack__"):
        raise usage(f"`{name}` holds a `{type(value).__name__}`", "pass each array on its own")
    return value.item() if isinstance(value, np.generic) else value


class _OfKernel(Function):
    def __init__(self, kernel: Kernel) -> None:
        ports = kernel.signature.inputs
        super().__init__(kernel.name, (port.name for port in ports), kernel.options)
        self.outputs = tuple(port.name for port in kernel.signature.outputs)
        self._by_value = tuple(port.element.dtype if port.is_by_value else None for port in ports)
        self._own = kernel

    def _describe(self, index: int, value: Any) -> Any:
        if self._by_value[index] is None:
            message = (
                f"`{self.inputs[index]}` takes an array, and was given a `{type(value).__name__}`"
            )
            dtype = self._own.signature.inputs[index].element.dtype
            raise usage(message, f'make one, as with `numpy.array(…, "{dtype}")`')
        return _constant(self.inputs[index], value) if self._own.static[index] else VALUE

    def _is_static(self, index: int) -> bool:
        return self._own.static[index]

    def _prepare(self, described: Described) -> Bound:
        return Single(self._own, described)

    def _trace(self, trace: Trace, args: Sequence[Any]) -> Any:
        outputs = trace.call(self._own, args)
        return outputs if len(outputs) > 1 else outputs[0]

    def _kernel(self, wanted: str) -> Kernel:
        return self._own

    def _output_specs(self, described: Described) -> tuple[Spec, ...]:
        return resolve(self._own, described)[1]


class _OfRecording(Function):
    def __init__(self, body: Callable[..., Any], options: Options) -> None:
        parameters = inspect.signature(body).parameters.values()
        for it in parameters:
            if it.kind > it.POSITIONAL_OR_KEYWORD or it.default is not it.empty:
                way_out = "give it only plain parameters, without defaults"
                raise usage(f"the recording `{body.__name__}` has the parameter `{it}`", way_out)
        super().__init__(body.__name__, (it.name for it in parameters), options)
        self.outputs, self._by_value = (), (None,) * len(parameters)
        self._body, self.__doc__ = body, body.__doc__

    def _describe(self, index: int, value: Any) -> Any:
        is_float = isinstance(value, float | np.floating)
        return VALUE if is_float else _constant(self.inputs[index], value)

    def _is_static(self, index: int) -> bool:
        return False

    def _prepare(self, described: Described) -> Bound:
        return Recorded(self._body, self.inputs, self._options, described)

    def _trace(self, trace: Trace, args: Sequence[Any]) -> Any:
        return self._body(*args)
