import pytest

from jurat_domain.key_shapes import KEY_SHAPES, find_keys

BODY = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6kL9nP2rS5uV8"
PEM = "-----BEGIN RSA PRIVATE " + f"KEY-----\n{BODY}\n{BODY}\nAb==\n-----END RSA PRIVATE KEY-----"
KEYS = [
    *(prefix + BODY for prefix in ("sk-", "sk-proj-a_b-", "sk-ant-api03-", "sk-or-v1-", "sk_live_", "rk_test_")),
    *(prefix + BODY for prefix in ("whsec_", "ghp_", "github_pat_", "glpat-", "xoxb-12-", "hf_", "gsk_", "xai-")),
    *(prefix + BODY * 2 for prefix in ("tvly-dev-", "pcsk_a1_", "r8_", "nvapi-")),
    f"AIza{BODY[:35]}",
    f"AKIA{BODY[:16].upper()}",
    f"jurat_{BODY[:43]}",
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    PEM,
    PEM.replace("\n", "\\n"),
    PEM.partition("\nAb")[0],
]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("before", ["", "Bearer ", "KEY='", "one\\n", "?key%3D", "\x1b[31m", "密钥"])
def test_a_key_is_found_whole(key, before):
    text = f"{before}{key}, and so on."
    assert KEY_SHAPES.findall(text) == [text[start:end] for start, end in find_keys(text)] == [key]


@pytest.mark.parametrize(
    "text",
    [
        f"task-{BODY}",
        "risk-proj-assessment-for-the-year-2027",
        "sk-learn-RandomForestClassifier",
        "sk-spinner-double-bounce-2-large",
        "sk-...",
        "hf_hub_download",
        "ASIAPACIFICHEADQUARTERS",
        "jurat_" + "a_long_name" * 3 + "_of_a_test",
        "A key starts with -----BEGIN PRIVATE KEY----- and goes on.",
        "123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_other_text_is_not_a_key(text):
    assert not KEY_SHAPES.search(text)
