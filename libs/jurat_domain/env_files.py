"""Which files hold a project's environment variables, and so its secrets."""

_TEMPLATE_WORDS = {"example", "sample", "template", "dist"}


def is_env_file(name: str) -> bool:
    """Whether a file name is `.env` or a variant. Templates such as `.env.example` hold no secrets, and are not."""
    name = name.lower()
    is_variant = name.startswith((".env.", ".env-", ".env_", ".env~", ".envrc")) or name.endswith(".env")
    return is_variant and _TEMPLATE_WORDS.isdisjoint(name.replace("-", ".").replace("_", ".").split("."))
