"""Names the environment variables that a person should check when a provider refuses."""

import os

_OLLAMA = "OLLAMA_API_BASE"
_VERTEX = "GOOGLE_APPLICATION_CREDENTIALS, VERTEXAI_PROJECT and VERTEXAI_LOCATION"
_AWS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (or AWS_BEARER_TOKEN_BEDROCK), and AWS_REGION_NAME"
# Providers that need more than a key, or none.
_NAMES = {
    "azure": "AZURE_API_KEY, AZURE_API_BASE and AZURE_API_VERSION",
    "bedrock": _AWS,
    "hosted_vllm": "HOSTED_VLLM_API_KEY and HOSTED_VLLM_API_BASE",
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
    "vertex_ai": _VERTEX,
    "vertex_ai_beta": _VERTEX,
}


def setting_names(provider: str) -> str:
    """Name a provider's settings. For most, list those that are set, since LiteLLM's names follow no one rule."""
    if provider in _NAMES:
        return _NAMES[provider]
    prefix = provider.partition("_")[0].upper()
    in_use = [name for name in os.environ if name.startswith(prefix) and name.endswith(("_KEY", "_BASE", "_TOKEN"))]
    return " and ".join(sorted(in_use)) or f"your key for {provider}"


def missing_setting(model: str, name: str) -> str:
    return f"{model} needs {name}: set it in the environment, or for a command in the project's .env"
