"""Each error is an inferry.Error, and also the built-in exception that Python would raise for it."""


class Error(RuntimeError):
    def __str__(self) -> str:
        # KeyError would quote the message.
        return str(self.args[0]) if self.args else ""


class InvalidError(Error, ValueError):
    """The model or an input is wrong."""


class InputTypeError(InvalidError, TypeError):
    """An input's elements cannot become those that the model takes."""


class NotFoundError(Error, KeyError, ValueError):
    """No input, output, signature or device has that name."""


class MissingFileError(Error, FileNotFoundError):
    """One of a model's files is not there."""


class UnsupportedError(Error, NotImplementedError):
    """The model may be right, but inferry cannot compute it."""


class LimitError(Error, MemoryError):
    """A stated limit would be passed."""


class CancelledError(Error):
    """The request was cancelled."""


def type_of(status: int) -> type[Error]:
    return {1: CancelledError, 3: InvalidError, 5: NotFoundError, 8: LimitError, 12: UnsupportedError}.get(
        status, Error
    )
