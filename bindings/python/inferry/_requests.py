"""Requests that keep their inputs and results, and may run in the background."""

from __future__ import annotations

import copy
import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from inferry import _engine
from inferry._arrays import Tensor
from inferry._errors import Error, InvalidError
from inferry._ports import Key, Outputs, port_named

if TYPE_CHECKING:
    from inferry._compiled import CompiledModel


class InferRequest:
    """One call after another, for one thread at a time. Later runs leave earlier results alone."""

    def __init__(self, model: CompiledModel) -> None:
        self._model = model._for_request()
        self._inputs: dict[str, Any] = {}
        self._results: Outputs | None = None
        self._failure: BaseException | None = None
        self._stop = _engine.Stop()
        self._thread: threading.Thread | None = None
        self._callback: Callable[[], object] = lambda: None
        self.model_inputs, self.model_outputs = model.inputs, model.outputs
        self.userdata: Any = None

    def infer(self, inputs: Any = None, share_inputs: bool = True) -> Outputs:
        self._begin(inputs, share_inputs)
        self._results = self._model._run(self._inputs, stop=self._stop)
        return self._results

    def start_async(self, inputs: Any = None, userdata: Any = None, share_inputs: bool = False) -> None:
        """Runs in another thread, on a copy of `inputs` unless they are shared. `wait` raises what went wrong."""
        self._start(inputs, userdata, share_inputs, lambda: None)

    def wait(self) -> None:
        self.wait_for(None)

    def wait_for(self, timeout: float | None) -> bool:
        """Whether the run has ended within this many milliseconds."""
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join(None if timeout is None else timeout / 1000)
            if self._thread.is_alive():
                return False
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure
        return True

    def cancel(self) -> None:
        self._stop.request()

    def reset_state(self) -> None:
        """Gives an IR's variables their first values again."""
        self._model = self._model._for_request()

    def set_callback(self, callback: Callable[[Any], object], userdata: Any = None) -> None:
        """Calls `callback(userdata)` in the background thread, after each run there that succeeds."""
        self._callback = lambda: callback(userdata)

    @property
    def results(self) -> Outputs:
        if self._results is None:
            raise Error("the request has no results. Call infer(), or start_async() and then wait().")
        return self._results

    def get_output_tensor(self, index: Key | None = None) -> Tensor:
        return Tensor(self.results[self._model.output(index)], shared_memory=True)

    def get_input_tensor(self, index: Key | None = None) -> Tensor:
        """What the next run reads, to be filled in place. It starts as zeros."""
        port = self._model.input(index)
        value = self._inputs.get(port.any_name)
        if value is None and (port.shape is None or -1 in port.shape):
            raise InvalidError(f"input '{port.any_name}' has no fixed shape. Call set_input_tensor().")
        if not isinstance(value, Tensor):
            array = np.zeros(port.shape or (), port.element_type) if value is None else value
            value = self._inputs[port.any_name] = Tensor(array, shared_memory=True)
        return value

    def get_tensor(self, key: Key) -> Tensor:
        is_input = port_named(self.model_inputs, key) if isinstance(key, str) else key in self.model_inputs
        return self.get_input_tensor(key) if is_input else self.get_output_tensor(key)

    def set_tensor(self, key: Key, tensor: Any) -> None:
        port = port_named(self.model_inputs, key) if isinstance(key, str) else self._model.input(key)
        self._inputs[port.any_name if port else str(key)] = tensor

    def set_input_tensor(self, index: Any, tensor: Any = None) -> None:
        """Takes a position and a tensor, or a tensor alone for the only input."""
        if tensor is None:
            index, tensor = self._model.input(), index
        self.set_tensor(index, tensor)

    def _begin(self, inputs: Any, share_inputs: bool) -> None:
        if self._thread is not None and self._thread is not threading.current_thread() and self._thread.is_alive():
            raise Error("the request is still running. Call wait() first.")
        self._results, self._failure, self._stop = None, None, _engine.Stop()
        for key, value in self._model._by_key(inputs).items():
            self.set_tensor(key, value if share_inputs else copy.deepcopy(value))

    def _start(self, inputs: Any, userdata: Any, share_inputs: bool, finally_: Callable[[], object]) -> None:
        self._begin(inputs, share_inputs)
        self.userdata = userdata
        # A daemon, so that a run which never ends cannot keep the program from exiting.
        self._thread = threading.Thread(target=self._work, args=(dict(self._inputs), finally_), daemon=True)
        self._thread.start()

    def _work(self, inputs: dict[str, Any], finally_: Callable[[], object]) -> None:
        try:
            self._results = self._model._run(inputs, stop=self._stop)
            self._callback()
        except BaseException as failure:
            self._failure = failure
        finally:
            finally_()


class AsyncInferQueue:
    """A pool of requests, by default one for each core. `start_async` waits until one is idle."""

    def __init__(self, model: CompiledModel, jobs: int = 0) -> None:
        self._requests = [InferRequest(model) for _ in range(jobs or len(os.sched_getaffinity(0)))]
        self._idle: queue.SimpleQueue[InferRequest] = queue.SimpleQueue()
        for request in self._requests:
            self._idle.put(request)

    def set_callback(self, callback: Callable[[InferRequest, Any], object]) -> None:
        """Calls `callback(request, userdata)` in the background thread, after each run that succeeds."""
        for request in self._requests:
            request.set_callback(lambda done: callback(done, done.userdata), request)

    def start_async(self, inputs: Any = None, userdata: Any = None, share_inputs: bool = False) -> None:
        """This or `wait_all` raises what went wrong with an earlier run."""
        request = self._idle.get()
        try:
            request.wait()
            request._start(inputs, userdata, share_inputs, lambda: self._idle.put(request))
        except BaseException:
            self._idle.put(request)
            raise

    def wait_all(self) -> None:
        for request in self._requests:
            request.wait()

    def is_ready(self) -> bool:
        return not self._idle.empty()

    def __len__(self) -> int:
        return len(self._requests)

    def __getitem__(self, index: int) -> InferRequest:
        return self._requests[index]

    def __iter__(self) -> Iterator[InferRequest]:
        return iter(self._requests)
