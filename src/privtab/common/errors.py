class PrivtabError(ValueError):
    """A fault that the user can mend. The command line prints it without a traceback."""


def not_fitted(model: object) -> PrivtabError:
    return PrivtabError(f"This {type(model).__name__} is not fitted yet: call fit(table) first.")


def require_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not 0 < value < float("inf"):
            raise PrivtabError(f"{name} must be a finite number above 0, not {value}.")
