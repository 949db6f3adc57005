"""Describes an attempt's pod, at the `restricted` level of the Pod Security Standards."""

from pathlib import Path
from typing import Any
from uuid import uuid4

from jurat_runner.attempt import Attempt
from jurat_runner.environments.base import Spec
from jurat_runner.environments.container import USER

MAIN, RELAY = "attempt", "relay"
NAME_LABEL, NAME = "app.kubernetes.io/name", "jurat-attempt"
RUN_LABEL = "jurat.dev/run"
NETWORK_LABEL = "jurat.dev/network"
"""The chart's NetworkPolicy lets a pod out only while this is "true"."""
HEARTBEAT = "jurat.dev/heartbeat"

_IDLE = ["/bin/sh", "-c", "trap exit TERM; while :; do sleep 3600 & wait; done"]
_CONFINED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
_RELAY_RESOURCES = {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"cpu": "1", "memory": "256Mi"}}
# An agent mostly waits for its model, so a pod asks for a part of its limits.
_CPU_REQUEST, _MEMORY_REQUEST, _DISK_REQUEST = 1 / 20, 1 / 8, 1 / 20


def pod_of(attempt: Attempt, spec: Spec, scratch: Path) -> dict[str, Any]:
    settings = attempt.shared.settings
    containers = [_main(spec, scratch)]
    if spec.gateway_port:
        containers.append(_container(RELAY, settings.relay_image) | {"resources": _RELAY_RESOURCES})
    secrets = [{"name": name.strip()} for name in settings.pod_pull_secrets.split(",") if name.strip()]
    return {
        "metadata": {
            "name": f"jurat-{attempt.run_id}-{uuid4().hex[:6]}",
            "labels": {NAME_LABEL: NAME, RUN_LABEL: attempt.run_id, NETWORK_LABEL: str(spec.network).lower()},
            "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
        },
        "spec": {
            "containers": containers,
            "volumes": [{"name": "scratch", "emptyDir": {}}],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "activeDeadlineSeconds": round(spec.max_seconds),
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "runtimeClassName": settings.pod_runtime_class or None,
            "imagePullSecrets": secrets,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": USER,
                "runAsGroup": USER,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        },
    }


def _main(spec: Spec, scratch: Path) -> dict[str, Any]:
    limits = spec.limits

    def amounts(cpu: float, memory: float, disk: float) -> dict[str, str]:
        return {"cpu": f"{round(cpu * 1000)}m", "memory": str(int(memory)), "ephemeral-storage": str(int(disk))}

    return _container(MAIN, spec.image) | {
        "volumeMounts": [{"name": "scratch", "mountPath": str(scratch)}],
        "resources": {
            "limits": amounts(limits.cpus, limits.memory, limits.disk),
            "requests": amounts(
                limits.cpus * _CPU_REQUEST, limits.memory * _MEMORY_REQUEST, limits.disk * _DISK_REQUEST
            ),
        },
    }


def _container(name: str, image: str) -> dict[str, Any]:
    return {
        "name": name,
        "image": image,
        "command": _IDLE,
        "securityContext": _CONFINED,
        "imagePullPolicy": "IfNotPresent",
    }
