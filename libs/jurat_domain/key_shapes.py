"""The usual shapes of API keys, tokens and private keys."""

import re
import string
from collections.abc import Iterator

Span = tuple[int, int]


def starting_a_word(literal: str, letters: str = "A-Za-z0-9") -> str:
    """A pattern for a literal that follows no letter, unless that ends an escape such as `\\n`, `%3D` or a colour.

    The literal comes first, since `re` skips through a text quickly only to a literal.
    """
    before = (f"(?<![{letters}]", r"(?<=\\[nrt]", "(?<=%[0-9A-F][0-9A-F]", "(?<=[0-9]m")
    return literal + "(?:" + "|".join(f"{lookbehind}{literal})" for lookbehind in before) + ")"


def _shape(prefix: str, rest: str) -> str:
    return starting_a_word(prefix) + rest


# The lines of a private key may be quoted, indented, or joined by an escaped line break.
_GAP = r"""(?:[\s"']|\\{1,2}[nr]){0,80}+"""
_BASE64 = "[A-Za-z0-9+/=]"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.-]{{1,80}}+){{0,4}}"
    rf"(?:{_GAP}{_BASE64}{{16,}}+)++"
    rf"(?:(?:{_GAP}{_BASE64}{{1,15}}+){{0,2}}{_GAP}-----END [A-Z ]{{0,40}}-----)?"
)

_SHAPES = (
    _shape("sk-", r"(?:proj|svcacct|ant)-[\w-]{20,}"),  # OpenAI, Anthropic
    _shape("sk-", r"(?!learn)(?:\w{1,12}-){0,3}[A-Za-z0-9]{16}[\w-]*"),  # OpenAI, OpenRouter, DeepSeek and others
    _shape("sk-", r"(?:admin-[\w-]{60,}|lf-[0-9a-f-]{36})"),  # OpenAI, Langfuse
    _shape("sk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),  # Stripe
    _shape("rk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    _shape("whsec_", r"[A-Za-z0-9+/]{24,}=*"),  # Webhook signing
    _shape("AIza", r"[\w-]{35,}"),  # Google
    _shape("GOCSPX-", r"[\w-]{24,}"),
    _shape(r"ya29\.", r"[\w.-]{30,}[\w-]"),
    _shape("A[KS]IA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),  # AWS
    _shape("gh[pousr]_", r"[A-Za-z0-9]{30,}"),  # GitHub
    _shape("github_pat_", r"[A-Za-z0-9]{20}\w{20,}"),
    _shape("glpat-", r"[\w-]{20,}"),  # GitLab
    _shape("xox[abeprs]-", r"[0-9][A-Za-z0-9-]{18,}"),  # Slack
    _shape("xapp-", r"[0-9]-[A-Za-z0-9-]{18,}"),
    _shape("hf_", r"[A-Za-z0-9]{30,}"),  # Hugging Face
    _shape("gsk_", r"[A-Za-z0-9]{30,}"),  # Groq
    _shape("xai-", r"[A-Za-z0-9]{40,}"),
    _shape("pplx-", r"[A-Za-z0-9]{40,}"),  # Perplexity
    _shape("lsv2_", r"(?:pt|sk)_[0-9a-f]{32}\w*"),  # LangSmith
    _shape("tvly-", r"(?:dev-|prod-)?[A-Za-z0-9]{30,}"),  # Tavily
    _shape("pcsk_", r"\w{50,}"),  # Pinecone
    _shape("r8_", r"[A-Za-z0-9]{35,}"),  # Replicate
    _shape("nvapi-", r"[\w-]{60,}"),  # NVIDIA
    _shape("npm_", r"[A-Za-z0-9]{36,}"),
    _shape("pypi-", r"AgE[\w-]{50,}"),
    _shape(r"SG\.", r"[\w-]{22}\.[\w-]{43}"),  # SendGrid
    _shape("jurat_", r"(?=[a-z0-9_-]{0,42}[A-Z])[\w-]{43}(?![\w-])"),
    _shape("eyJ", r"(?:(?!eyJ)[\w-]){8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),  # JSON Web Tokens
    _PRIVATE_KEY,
)

KEY_SHAPES = re.compile("|".join(_SHAPES), re.ASCII)

# Every key but a private one has a run of 19 such characters, and beyond that only more of them, dots and padding.
_CLASSES = dict.fromkeys(string.ascii_letters + string.digits + "_-+/", "k") | dict.fromkeys(".=", ".")
_TO_CLASSES = bytes(ord(_CLASSES.get(chr(byte), " ")) for byte in range(256))
_RUN = b"k" * 19
_ENCODED_FILE = re.compile(_BASE64 + "{2000,}+")


def find_keys(text: str) -> Iterator[Span]:
    """Where `KEY_SHAPES` matches, but for files in Base64. Trying it only around long words is ten times as fast."""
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
