def backup() -> None:
    raise NotImplementedError


def restore() -> None:
    raise NotImplementedError


def doctor() -> None:
    raise NotImplementedError


def provision() -> None:
    raise NotImplementedError
