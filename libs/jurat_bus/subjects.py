"""Builds NATS subjects. Events that exclude each other share a subject, so only the first is stored."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import attrgetter

from jurat_domain import events
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.plan import split_run_id

EVENTS = "jurat.events"
BLOBS = "jurat.blobs"
INBOX = "jurat.inbox"
SESSIONS = "jurat.tickets"
SPANS = "jurat.spans"
TAKE = "jurat.take"
ALL = f"{EVENTS}.>"
APPEND = "jurat.append"
"""Writers publish here. NATS republishes each stored event under EVENTS, so listeners never see a rejected write."""

_NAMES_PROJECT = re.compile(r"(?P<prefix>jurat\.\w+\.)project\.(?P<project>[^.]+)\.")
_FIELD = re.compile(r"\{([\w.]+)\}")


def of(event: events.Event) -> str:
    shape, fields = _compiled(event.subject_template())
    return shape.format(*(_token(str(field(event))) for field in fields))


def addresses(kind: type[events.Event]) -> list[str]:
    """List an event's subjects with named parameters: `{agent.id}` becomes `{agent}`."""
    templates = (f"{EVENTS}.{template}".replace(".id}", "}") for template in kind.declaration.subjects)
    return [re.sub(r"\{\w+\.", "{", template) for template in templates]


def patterns(*kinds: type[events.Event]) -> list[str]:
    return list(dict.fromkeys(_FIELD.sub("*", address) for kind in kinds for address in addresses(kind)))


def one(kind: type[events.Event], *values: object) -> str:
    """Fill the fields of an event's subject template with `values`, in order. A value may be `*`."""
    shape, _ = _compiled(kind.declaration.subjects[-1])
    return shape.format(*(_token(str(value)) for value in values))


@cache
def _compiled(template: str) -> tuple[str, list[Callable[[events.Event], object]]]:
    return f"{EVENTS}.{_FIELD.sub('{}', template)}", [attrgetter(field) for field in _FIELD.findall(template)]


def _token(name: str) -> str:
    """Escape the dots of an id, since dots separate the tokens of a subject."""
    return name.replace(".", "~")


def under(prefix: str, subject: str) -> str:
    """Replace the `jurat.events` at the start of a subject with `prefix`."""
    return prefix + subject.removeprefix(EVENTS)


def naming_project(project: str, subject: str) -> str:
    """Insert a project after a subject's prefix: `jurat.events.project.support.agent.bot`."""
    root, area, rest = subject.split(".", 2)
    return f"{root}.{area}.project.{_token(project)}.{rest}"


def split_project(subject: str) -> tuple[str | None, str]:
    """Undo `naming_project`. The project is None if the subject names none."""
    if found := _NAMES_PROJECT.match(subject):
        return last_id(found["project"]), found["prefix"] + subject[found.end() :]
    return None, subject


def in_project(project: str, subject: str) -> str:
    """Place a subject in a project, unless it is in one already. The default project's subjects name no project."""
    if project == DEFAULT_PROJECT or subject == ">" or _NAMES_PROJECT.match(subject):
        return subject
    return naming_project(project, subject)


def project_of(subject: str) -> str:
    found = _NAMES_PROJECT.match(subject)
    return last_id(found["project"]) if found else DEFAULT_PROJECT


def in_all_projects(patterns: Iterable[str]) -> list[str]:
    return [each for pattern in patterns for each in (pattern, naming_project("*", pattern))]


def last_id(subject: str) -> str:
    return subject.rpartition(".")[2].replace("~", ".")


def execution_in(subject: str) -> str | None:
    tokens = split_project(subject)[1].split(".")
    return tokens[3] if tokens[2] in ("execution", "run") else None


def inbox(sender: str) -> str:
    return f"{INBOX}.{_token(sender)}"


def agent_inbox(agent_id: str) -> str:
    return f"{INBOX}.agent.{_token(agent_id)}"


def deployer_inbox(sender: str) -> str:
    return f"{INBOX}.deployer.{_token(sender)}"


def spans(experiment_id: str, agent_id: str) -> str:
    return f"{SPANS}.{_token(experiment_id)}.{_token(agent_id)}"


def take(agent_id: str) -> str:
    return f"{TAKE}.{_token(agent_id)}"


def receipt(digest: str, outcome: str) -> str:
    return f"{EVENTS}.inbox.{digest}.{outcome}"


def execution(execution_id: str, fact: str) -> str:
    return f"{EVENTS}.execution.{execution_id}.{fact}"


def runs(execution_id: str, fact: str) -> str:
    """Build a pattern over all of an execution's runs. `fact` is the subject's tail, such as `ended`."""
    return f"{EVENTS}.run.{execution_id}.*.{fact}"


def run(run_id: str, fact: str) -> str:
    execution_id, slot = split_run_id(run_id)
    return f"{EVENTS}.run.{execution_id}.{slot}.{fact}"


def offered(run_id: str, agent_id: str) -> str:
    return one(events.RunQueued, *split_run_id(run_id), agent_id)


agent = partial(one, events.AgentSaved)
experiment = partial(one, events.ExperimentSaved)
bundle = partial(one, events.BundleStored)
key = partial(one, events.KeySaved)
schedule = partial(one, events.ScheduleSaved)
webhook = partial(one, events.WebhookSaved)
delivery = partial(one, events.DeliveryAttempted)
standing = partial(one, events.VerdictStood)
question = partial(one, events.QuestionClassified)
erased = partial(one, events.EventsErased)
traces = partial(one, events.TracesTaken)
trace = partial(one, events.TraceRecorded)
spending = partial(one, events.JudgeSpent)
