"""Which files hold a project's environment variables, and so its secrets."""

_TEMPLATE_WORDS = {"example", "sample", "template", "dist"}


def is_env_file(name: str) -> bool:
    """Whether a file with this name, given without its folder, is `.env` or one of its relatives.

    A template such as `.env.example` is not one: it is made to be shared, and holds placeholders.
    """
    name = name.lower()
    is_relative = name.startswith((".env.", ".env-", ".env_", ".env~", ".envrc")) or name.endswith(".env")
    return is_relative and _TEMPLATE_WORDS.isdisjoint(name.replace("-", ".").replace("_", ".").split("."))
