#include "gate.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace inferry::python {
namespace {

using namespace std::chrono_literals;

std::atomic<int> calls_in_engine{0};
std::atomic<bool> is_paused{false};
unsigned long signal_thread = 0;
thread_local PyThreadState* released_state = nullptr;

// Python ends a thread that asks for the GIL too late by unwinding it, which C++ frames would turn into a crash.
template <class Call>
void or_sleep(Call call) {
  struct Guard {
    bool is_unwinding = true;
    ~Guard() {
      if (!is_unwinding) return;
      while (true) pause();
    }
  } guard;
  call();
  guard.is_unwinding = false;
}

void leave_engine() {
  --calls_in_engine;
  or_sleep([] { PyEval_RestoreThread(released_state); });
}

// Calls enter with the GIL, and whoever pauses them holds it, so none slips in.
void enter_engine() {
  ++calls_in_engine;
  released_state = PyEval_SaveThread();
}

void wait_for_calls(std::chrono::seconds patience) {
  is_paused = true;
  const auto limit = std::chrono::steady_clock::now() + patience;
  while (calls_in_engine > 0 && std::chrono::steady_clock::now() < limit) std::this_thread::sleep_for(50us);
}

}  // namespace

void without_gil(const std::function<void()>& work) {
  std::exception_ptr failure;
  enter_engine();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  leave_engine();
  if (failure) std::rethrow_exception(failure);
}

nanobind::object call_python(nanobind::handle function, nanobind::handle first, nanobind::handle second) {
  PyObject* result = nullptr;
  or_sleep([&] { result = PyObject_CallFunctionObjArgs(function.ptr(), first.ptr(), second.ptr(), nullptr); });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

void poll() {
  if (!is_paused && PyThread_get_thread_ident() != signal_thread) return;
  leave_engine();
  const std::exception_ptr raised =
      PyErr_CheckSignals() != 0 ? std::make_exception_ptr(nanobind::python_error()) : nullptr;
  enter_engine();
  if (raised) std::rethrow_exception(raised);
}

void pause_calls() { wait_for_calls(30s); }

void resume_calls() { is_paused = false; }

void resume_in_child() {
  resume_calls();
  calls_in_engine = 0;
  signal_thread = PyThread_get_thread_ident();
}

void stop_calls_at_exit(unsigned long main_thread) {
  signal_thread = main_thread;
  Py_AtExit([] { wait_for_calls(2s); });
}

}  // namespace inferry::python
