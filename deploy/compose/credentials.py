"""Makes the credentials once, and gives each container its share in a volume of its own. `key` prints the first key."""

import json
import os
import secrets
import sys
from pathlib import Path

from jurat_bus.logins import own_account
from jurat_bus.rights import RIGHTS, permissions, reply_prefix

ROOT = Path("/credentials")
KEPT = ROOT / "kept"


def write(file: Path, text: str) -> None:
    """Whole or not at all. The volume is the boundary, since its reader may be any user."""
    draft = file.with_suffix(".new")
    with draft.open("w") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    draft.chmod(0o644)
    draft.replace(file)


def kept(name: str) -> str:
    if not (KEPT / name).exists():
        write(KEPT / name, f"jurat_{secrets.token_hex(24)}")
    return (KEPT / name).read_text()


def share_out() -> None:
    users = [{"user": name, "password": kept(f"nats-{name}"), "permissions": permissions(name)} for name in RIGHTS]
    users.append({"user": "operator", "password": kept("nats-operator")})
    nats = {
        "listen": "0.0.0.0:4222",
        "http": "127.0.0.1:8222",
        # By default an acknowledged event may stay in memory for two minutes.
        "jetstream": {"store_dir": "/data", "sync_interval": "always"},
        "accounts": {"JURAT": own_account(users)},
    }
    write(ROOT / "nats" / "nats.conf", json.dumps(nats, indent=2, ensure_ascii=False))
    write(ROOT / "postgres" / "password", kept("postgres"))
    postgres = {"POSTGRES_URL": f"postgresql://jurat:{kept('postgres')}@postgres:5432/jurat"}
    webhooks = {"WEBHOOK_KEY": kept("webhooks")}
    more = {
        "api": postgres | webhooks,
        "notifier": webhooks,
        # Workers answer the roll call only at the API's prefix.
        "operator": postgres | {"NATS_REPLY_PREFIX": reply_prefix("api")},
        "projector": postgres,
        "provision": postgres | {"FIRST_KEY": kept("first-key"), "NATS_PROVISION": "true"},
    }
    for service in (*RIGHTS, "operator"):
        share = {
            "NATS_URL": f"nats://{service}:{kept(f'nats-{service}')}@nats:4222",
            "NATS_REPLY_PREFIX": reply_prefix(service),
            "NATS_PROVISION": "false",
            **more.get(service, {}),
        }
        write(ROOT / service / "env", "".join(f"export JURAT_{name}={value}\n" for name, value in share.items()))


if __name__ == "__main__":
    if sys.argv[1:] == ["key"]:
        sys.stdout.write(kept("first-key") + "\n")
    else:
        share_out()
