#pragma once

#include <nanobind/nanobind.h>

#include <functional>

namespace inferry::python {

// Runs `work` without the GIL. A thread that comes back to an interpreter which is exiting sleeps for good.
void without_gil(const std::function<void()>& work);

// Python code may give up the GIL too, so it is called through here.
nanobind::object call_python(nanobind::handle function, nanobind::handle first, nanobind::handle second = {});

// For RunOptions::poll, inside without_gil(). It raises what a signal's handler does, and waits out a fork or an exit.
void poll();

// With the GIL, around a fork: no other thread may hold one of the engine's locks then, or the child would hang on it.
void pause_calls();
void resume_calls();
void resume_in_child();

// Keeps daemon threads out of the engine while the process is torn down.
void stop_calls_at_exit(unsigned long main_thread);

}  // namespace inferry::python
