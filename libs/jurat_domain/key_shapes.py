"""The usual shapes of API keys, tokens and private keys."""

import re
import string
from collections.abc import Iterator

Span = tuple[int, int]

SECRET_REFERENCE = re.compile(r"\$\{secret:(\w+)\}")


def starting_a_word(literal: str, letters: str = "A-Za-z0-9") -> str:
    """Make a pattern for a literal at the start of a word, or after an escape such as `\\n`, `%3D` or a colour.

    The literal comes first, since `re` skips through a text quickly only to a literal.
    """
    before = (f"(?<![{letters}]", r"(?<=\\[nrt]", "(?<=%[0-9A-F][0-9A-F]", "(?<=[0-9]m")
    return literal + "(?:" + "|".join(f"{lookbehind}{literal})" for lookbehind in before) + ")"


# The lines of a private key may be quoted, indented, or joined by an escaped line break.
_GAP = r"""(?:[\s"']|\\{1,2}[nr]){0,80}+"""
_BASE64 = "[A-Za-z0-9+/=]"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.-]{{1,80}}+){{0,4}}"
    rf"(?:{_GAP}{_BASE64}{{16,}}+)++"
    rf"(?:(?:{_GAP}{_BASE64}{{1,15}}+){{0,2}}{_GAP}-----END [A-Z ]{{0,40}}-----)?"
)

# (prefix, pattern for the rest)
_SHAPES = (
    ("sk-", r"(?:proj|svcacct|ant)-[\w-]{20,}"),  # OpenAI, Anthropic
    ("sk-", r"(?!learn)(?:\w{1,12}-){0,3}[A-Za-z0-9]{16}[\w-]*"),  # OpenAI, OpenRouter, DeepSeek and others
    ("sk-", r"(?:admin-[\w-]{60,}|lf-[0-9a-f-]{36})"),  # OpenAI, Langfuse
    ("sk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),  # Stripe
    ("rk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    ("whsec_", r"[A-Za-z0-9+/]{24,}=*"),  # Webhook signing
    ("AIza", r"[\w-]{35,}"),  # Google
    ("GOCSPX-", r"[\w-]{24,}"),
    (r"ya29\.", r"[\w.-]{30,}[\w-]"),
    ("A[KS]IA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),  # AWS
    ("gh[pousr]_", r"[A-Za-z0-9]{30,}"),  # GitHub
    ("github_pat_", r"[A-Za-z0-9]{20}\w{20,}"),
    ("glpat-", r"[\w-]{20,}"),  # GitLab
    ("xox[abeprs]-", r"[0-9][A-Za-z0-9-]{18,}"),  # Slack
    ("xapp-", r"[0-9]-[A-Za-z0-9-]{18,}"),
    ("hf_", r"[A-Za-z0-9]{30,}"),  # Hugging Face
    ("gsk_", r"[A-Za-z0-9]{30,}"),  # Groq
    ("xai-", r"[A-Za-z0-9]{40,}"),
    ("pplx-", r"[A-Za-z0-9]{40,}"),  # Perplexity
    ("lsv2_", r"(?:pt|sk)_[0-9a-f]{32}\w*"),  # LangSmith
    ("tvly-", r"(?:dev-|prod-)?[A-Za-z0-9]{30,}"),  # Tavily
    ("pcsk_", r"\w{50,}"),  # Pinecone
    ("r8_", r"[A-Za-z0-9]{35,}"),  # Replicate
    ("nvapi-", r"[\w-]{60,}"),  # NVIDIA
    ("npm_", r"[A-Za-z0-9]{36,}"),
    ("pypi-", r"AgE[\w-]{50,}"),
    (r"SG\.", r"[\w-]{22}\.[\w-]{43}"),  # SendGrid
    ("jurat_", r"(?=[a-z0-9_-]{0,42}[A-Z])[\w-]{43}(?![\w-])"),
    ("eyJ", r"(?:(?!eyJ)[\w-]){8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),  # JSON Web Tokens
)

_PREFIXED = "|".join(starting_a_word(prefix) + rest for prefix, rest in _SHAPES)
KEY_SHAPES = re.compile(f"{_PREFIXED}|{_PRIVATE_KEY}", re.ASCII)

# A fast pre-filter maps key characters to "k", "." and "=" to ".", and the rest to " ".
# Every key in _SHAPES must then be one word that contains 19 k's in a row.
_CLASSES = dict.fromkeys(string.ascii_letters + string.digits + "_-+/", "k") | dict.fromkeys(".=", ".")
_TO_CLASSES = bytes(ord(_CLASSES.get(chr(byte), " ")) for byte in range(256))
_RUN = b"k" * 19
_ENCODED_FILE = re.compile(_BASE64 + "{2000,}+")


def find_keys(text: str) -> Iterator[Span]:
    """Find `KEY_SHAPES`, skipping Base64-encoded files. Searching only the long words is ten times as fast."""
    if "PRIVATE KEY" in text:
        yield from (key.span() for key in KEY_SHAPES.finditer(text))
        return
    classes = text.encode("ascii", "replace").translate(_TO_CLASSES) + b" "
    end = 0
    while (run := classes.find(_RUN, end)) >= 0:
        start, end = classes.rfind(b" ", 0, run) + 1, classes.find(b" ", run)
        if not _ENCODED_FILE.fullmatch(text, start, end):
            for key in KEY_SHAPES.finditer(text, start, end):
                yield key.span()
