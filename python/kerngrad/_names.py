"""From what a caller writes to the indices and sequences that operations take."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ._bound import Indices
from ._errors import quoted, usage
from ._kernel import Items
from ._places import is_number

Names = str | Iterable[str]


def positional(
    function: str, inputs: Sequence[str], args: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Any, ...]:
    """Gives one argument for each input, in their order."""
    if not isinstance(args, tuple | list):
        raise usage("`args` is no tuple", f"give a tuple of {quoted(inputs)}")
    rest = inputs[len(args) :]
    if len(args) > len(inputs) or set(named) != set(rest):
        given = f"{len(args)} by position" + f", and {quoted(named)}" * bool(named)
        message = f"`{function}` has {len(inputs)} inputs, and was given {given}"
        raise usage(message, f"pass {quoted(inputs)}")
    return (*args, *(named[name] for name in rest))


def directions(inputs: Sequence[str], tangents: Mapping[str, Any]) -> Indices:
    """Finds the inputs that have tangents."""
    if not isinstance(tangents, Mapping):
        raise usage("`tangents` is no dict", 'give them by name, as in `{"x": v}`')
    return indices("input", inputs, tangents)


def items(inputs: Sequence[str], per_item: bool | int, shared: Names) -> Items | None:
    """Gives the items of a matrix, if it comes in blocks."""
    undivided = indices("input", inputs, shared)
    if per_item is False and not undivided:
        return None
    if not isinstance(per_item, int) or not 0 < per_item < 1 << 63:
        raise usage(f"`per_item` is {per_item!r}", "give `True`, or the number of items")
    return None if per_item is True else per_item, undivided


def indices(role: str, known: Sequence[str], names: Names) -> Indices:
    """Finds inputs or outputs by their names."""
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in known:
            raise usage(f"there is no {role} `{name}`", f"the {role}s: {quoted(known)}")
        if names.count(name) > 1:
            raise usage(f"`{name}` is named twice", "name it once")
    return tuple(map(known.index, names))


def floats(arrays: Sequence[Any]) -> Indices:
    """Finds the floats among a framework's arrays."""
    names = (str(it.dtype) if _is_array(it) else "" for it in arrays)
    return tuple(index for index, name in enumerate(names) if "float" in name)


def _is_array(value: Any) -> bool:
    # `jax.jit` turns a Python number into a weakly typed scalar.
    was_number = getattr(value, "weak_type", False) and value.shape == ()
    return hasattr(value, "dtype") and not (is_number(value) or was_number)


def seeds_of(cotangents: Any, of: Indices) -> Sequence[Any]:
    """Gives one cotangent for each of `of`."""
    seeds = unpacked(cotangents)
    if len(seeds) != len(of):
        raise usage(
            f"there are {len(seeds)} cotangents for {len(of)} outputs of floats",
            "give an array for one output, and a tuple for several",
        )
    return seeds


def packed(arrays: Sequence[Any]) -> Any:
    """Gives one array bare, and several as a tuple."""
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def unpacked(arrays: Any) -> Sequence[Any]:
    """Undoes `packed`."""
    return arrays if isinstance(arrays, tuple | list) else (arrays,)


def refuse_out(out: Any) -> None:
    """Refuses `out` where arrays cannot be written."""
    if out is not None:
        raise usage(
            "`out` is not for PyTorch, JAX or recordings", "use the arrays that are returned"
        )
