"""Recognise `.env` files, which hold secrets."""

_TEMPLATE_WORDS = {"example", "sample", "template", "dist"}


def is_env_file(name: str) -> bool:
    """True for `.env`, `.env.local` or `prod.env`. False for templates such as `.env.example`."""
    name = name.lower()
    is_variant = name.startswith((".env.", ".env-", ".env_", ".env~", ".envrc")) or name.endswith(".env")
    return is_variant and _TEMPLATE_WORDS.isdisjoint(name.replace("-", ".").replace("_", ".").split("."))
