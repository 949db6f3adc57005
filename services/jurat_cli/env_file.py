"""Loads Jurat's settings and providers' keys from the project's `.env`."""

import os
import re
from pathlib import Path

from jurat_cli.output import tell
from jurat_stack.location import project_folder

# An allowlist: a variable such as LD_PRELOAD would let a project's file run code outside the sandbox.
_LOADED = re.compile(
    r"""
      JURAT_(?!NATS_SERVER$|CACHE$)\w+
    | \w+_(API_KEY|API_BASE|API_VERSION|BASE_URL|API_TOKEN)
    | AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE|REGION|REGION_NAME|DEFAULT_REGION)
    | AWS_BEARER_TOKEN_BEDROCK | AWS_BEDROCK_RUNTIME_ENDPOINT
    | AZURE_(AD_TOKEN|TENANT_ID|CLIENT_ID|CLIENT_SECRET)
    | GOOGLE_APPLICATION_CREDENTIALS | VERTEXAI_(PROJECT|LOCATION)
    | HF_TOKEN | OPENAI_ORGANIZATION | SSL_CERT_FILE
    """,
    re.VERBOSE,
)


def load_env_file(project_file: Path | None) -> None:
    """Set the variables that the environment lacks. Call this before options are parsed, as some have a variable."""
    path = (project_folder(project_file) or Path()) / ".env"
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a folder that cannot be read.)
        return
    from dotenv import dotenv_values  # Slow to import.

    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            # Without interpolation, the file cannot hand the shell's other variables to an agent as secrets.
            values = dotenv_values(stream=file, interpolate=False)
    except OSError as error:
        tell(f"jurat: {path} is not loaded: {error.strerror}")
        return
    for name, value in values.items():
        if value and "\0" not in value and _LOADED.fullmatch(name):
            os.environ.setdefault(name, value)
