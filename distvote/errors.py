"""The failures that distvote reports in one message, with no traceback."""


class DistvoteError(Exception):
    """One line of fault and one line of remedy."""

    exit_code = 1

    def __init__(self, fault: str, remedy: str) -> None:
        super().__init__(fault, remedy)
        self.fault = fault
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.fault}\n{self.remedy}"


class InputError(DistvoteError, ValueError):
    """Something that the user gave is wrong. The fault names the file or key, and the value."""

    exit_code = 2


class RunError(DistvoteError, RuntimeError):
    """Good input could not be run to the end. Finished units are kept."""


class ConvergenceError(RunError):
    """Sampling reached its limit without converging. The draws are kept."""
