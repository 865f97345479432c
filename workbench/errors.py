"""The one error that is the user's to mend."""


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause, and a remedy if any."""


def require_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"The seed must not be negative, but is {seed}.")


def require_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, but is {workers}.")
