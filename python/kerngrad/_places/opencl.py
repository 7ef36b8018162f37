"""PyOpenCL's arrays, on their own queue."""

import sys
from functools import lru_cache
from typing import Any

from .. import _native
from .._errors import not_contiguous, usage
from .._spec import Spec, dtype_of, name_of
from .place import OPENCL, Place, View


class OpenCl(Place):
    """The queue of the first array. Events order it with those of the others."""

    where = OPENCL

    def __init__(self, first: Any) -> None:
        if first.queue is None:
            raise usage("the first array has no queue", "give it one, with `.with_queue`")
        self._cl: Any = sys.modules["pyopencl"]
        self._first, self._own, self._allocator = first, first.queue, first.allocator
        self.queue = _wrap(self._own.int_ptr)
        self._targets: list[Any] = []
        self._other_queues: set[Any] = set()

    def view(self, name: str, value: Any) -> View:
        self.check_here(name, value)
        if value.context != self._own.context:
            message = f"{name} is in another OpenCL context than the first array"
            raise usage(message, "make all the arrays of a call in one context")
        if not value.flags.c_contiguous:
            raise not_contiguous(name)
        events = list(value.events)
        if value.queue is not None and value.queue != self._own:
            self._other_queues.add(value.queue)
            events.append(self._mark(value.queue))
        if events:
            self._cl.enqueue_barrier(self._own, wait_for=events)
        return Spec(value.shape, name_of(value.dtype)), self._borrow(name, value)

    def target(self, name: str, value: Any) -> View:
        view = self.view(name, value)
        self._targets.append(value)
        return view

    def empty(self, spec: Spec, alignment: int) -> Any:
        dtype = dtype_of(spec.dtype)
        return self._cl.array.empty(self._own, spec.shape, dtype, allocator=self._allocator)

    def again(self) -> Place:
        return OpenCl(self._first.with_queue(self._own))

    def finish(self) -> None:
        done = self._mark(self._own)
        for queue in self._other_queues:
            self._cl.enqueue_barrier(queue, wait_for=[done])
        while self._targets:
            # `add_event` would wait for old events. This one comes after them all.
            self._targets.pop().events[:] = [done]

    def _mark(self, queue: Any) -> Any:
        event = self._cl.enqueue_marker(queue)
        queue.flush()  # Another queue may wait for it.
        return event

    def _borrow(self, name: str, value: Any) -> _native.Memory:
        data = value.base_data
        if value.nbytes == 0:
            return self.queue.scratch(0)
        if hasattr(data, "svm_ptr"):
            return self.queue.borrow(data.svm_ptr + value.offset, value.nbytes, False)
        if value.offset:
            try:
                whole = self._cl.Buffer.from_int_ptr(data.int_ptr)
                data = whole.get_sub_region(value.offset, value.nbytes)
            except self._cl.Error as error:
                message = f"{name} starts {value.offset} bytes into its buffer, where OpenCL cannot"
                raise usage(f"{message} make a sub-buffer", "pass its `.copy()`") from error
        return self.queue.borrow(data.int_ptr, value.nbytes, True)


@lru_cache(16)
def _wrap(queue: int) -> _native.Queue:
    # It retains the queue, so no other can come to have this handle.
    return _native.Queue.opencl(queue)
