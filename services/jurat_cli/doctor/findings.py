"""Defines what a check found."""

from typing import Literal

from jurat_domain.base import Model


class Finding(Model):
    check: str
    status: Literal["ok", "warning", "problem", "unchecked"]
    found: str
    advice: str | None = None


def ok(check: str, found: str) -> Finding:
    return Finding(check=check, status="ok", found=found)


def problem(check: str, found: str, advice: str) -> Finding:
    return Finding(check=check, status="problem", found=found, advice=advice)


def unchecked(check: str, found: str, advice: str) -> Finding:
    return Finding(check=check, status="unchecked", found=found, advice=advice)
