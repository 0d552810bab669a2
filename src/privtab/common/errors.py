from collections.abc import Iterator
from contextlib import contextmanager


class PrivtabError(ValueError):
    """A fault that the user can mend. The command line prints it without a traceback."""


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Put `subject`, such as a file's name, in front of any refusal in the block."""
    try:
        yield
    except PrivtabError as error:
        error.args = (f"{subject}: {error}",)
        raise


def not_fitted(model: object) -> PrivtabError:
    return PrivtabError(f"This {type(model).__name__} is not fitted yet: call fit(table) first.")


def require_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not 0 < value < float("inf"):
            raise PrivtabError(f"{name} must be a finite number above 0, not {value}.")
