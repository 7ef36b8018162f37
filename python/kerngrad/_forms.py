"""The derivatives of derivatives, for the frameworks that compose them.

Every operation is a form ⟨w, f⁽ᵏ⁾(x)[v₁, …, vₖ]⟩ with one of its slots left open, and gives the
gradient by that slot:

| k | `w` is open | a `v` is open |
|---|-------------|---------------|
| 0 | primal      |               |
| 1 | jvp         | vjp           |
| 2 | jvp2        | hvp           |

A form is linear in each slot and symmetric in the `v`, and its derivative by `x` has one more `v`.
So an operation's derivatives are operations again: a tangent replaces a slot's contents, and a
cotangent fills the open slot while another is opened.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from ._errors import refusal

T = TypeVar("T")

_DIRECTIONS = {"primal": 0, "vjp": 0, "jvp": 1, "hvp": 1, "jvp2": 2}


def gives_cotangents(kind: str) -> bool:
    """Tells whether the results of this kind belong to `wrt`, and not to outputs."""
    return kind in ("vjp", "hvp")


@dataclass(frozen=True)
class Form(Generic[T]):
    """The filled slots. Each has arrays by the index of an input or output; the rest are zero."""

    cotangent: dict[int, T] | None
    directions: list[dict[int, T]]

    @classmethod
    def of(cls, kind: str, wrt: Sequence[int], of: Sequence[int], seeds: Iterable[T]) -> Self:
        """Sorts the seeds of an operation into slots."""
        rest = iter(seeds)
        cotangent = {index: next(rest) for index in of} if gives_cotangents(kind) else None
        return cls(cotangent, [{i: next(rest) for i in wrt} for _ in range(_DIRECTIONS[kind])])

    @property
    def slots(self) -> list[dict[int, T]]:
        """The filled slots, in the order of the operation's seeds."""
        return self.directions if self.cotangent is None else [self.cotangent, *self.directions]

    def along(self, direction: dict[int, T]) -> "Form[T]":
        """Gives the derivative by `x` in a direction."""
        return Form(self.cotangent, [*self.directions, direction])

    def filled(self, slot: dict[int, T]) -> "Form[T]":
        """Fills the cotangent if it is open, and otherwise adds a direction."""
        return Form(slot, self.directions) if self.cotangent is None else self.along(slot)

    def opened(self, number: int) -> "Form[T]":
        """Empties one of `slots`."""
        if self.cotangent is not None:
            if number == 0:
                return Form(None, self.directions)
            number -= 1
        return Form(self.cotangent, self.directions[:number] + self.directions[number + 1 :])

    def replaced(self, number: int, slot: dict[int, T]) -> "Form[T]":
        """Gives one of `slots` other contents."""
        opened = self.opened(number)
        return opened.along(slot) if self.cotangent is None else opened.filled(slot)

    def transposed(self, number: int, cotangent: dict[int, T]) -> "Form[T]":
        """Fills the open slot with the cotangent of the results, and opens one of `slots`."""
        # Filling `w` puts a slot before the others.
        return self.filled(cotangent).opened(number + (self.cotangent is None))

    def gradient(
        self,
        wanted: Iterable[int],
        name: str,
        zeros: Callable[[int], T],
        run: Callable[[str, tuple[int, ...], tuple[int, ...], list[T]], Sequence[T]],
    ) -> dict[int, T]:
        """Gives the `wanted` part of the gradient by `w` if that is open, and otherwise by `x`.

        `zeros` gives a zero tangent of an input. `run` takes a kind, `wrt`, `of` and the seeds.
        """
        wanted = sorted(wanted)
        if not wanted or not all(self.slots):
            return {}
        kinds = ("jvp", "jvp2") if self.cotangent is None else ("vjp", "hvp")
        if len(self.slots) > len(kinds):
            raise refusal(
                f"`{name}` has first and second derivatives, and this needs a third",
                "take the last order by finite differences, or hold its inputs constant",
            )
        of = tuple(wanted if self.cotangent is None else sorted(self.cotangent))
        wrt = tuple(sorted(set().union(*self.directions, () if self.cotangent is None else wanted)))
        seeds = [] if self.cotangent is None else [self.cotangent[index] for index in of]
        for direction in self.directions:
            seeds += [direction[index] if index in direction else zeros(index) for index in wrt]
        results = run(kinds[len(self.slots) - 1], wrt, of, seeds)
        gradient = dict(zip(of if self.cotangent is None else wrt, results, strict=True))
        return {index: gradient[index] for index in wanted}
