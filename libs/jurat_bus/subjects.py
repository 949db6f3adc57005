"""Where each event lies. A subject that holds one fact is written once, and rival facts share a subject."""

from jurat_domain import events
from jurat_domain.plan import split_run_id

EVENTS = "jurat.events"
BLOBS = "jurat.blobs"
INBOX = "jurat.inbox"
TICKETS = "jurat.tickets"
TAKE = "jurat.take"
ALL = f"{EVENTS}.>"
APPEND = "jurat.append"
"""Appends are sent here, and stored and announced under EVENTS. So no follower hears one that lost a race."""


def _token(name: str) -> str:
    """An id may hold dots, which separate the tokens of a subject."""
    return name.replace(".", "~")


def last_id(subject: str) -> str:
    return subject.rpartition(".")[2].replace("~", ".")


def inbox(sender: str) -> str:
    return f"{INBOX}.{_token(sender)}"


def agent_inbox(agent_id: str) -> str:
    return f"{INBOX}.agent.{_token(agent_id)}"


def take(agent_id: str) -> str:
    return f"{TAKE}.{_token(agent_id)}"


def receipt(digest: str, outcome: str) -> str:
    return f"{EVENTS}.inbox.{digest}.{outcome}"


def agent(agent_id: str) -> str:
    return f"{EVENTS}.agent.{_token(agent_id)}"


def experiment(experiment_id: str) -> str:
    return f"{EVENTS}.experiment.{_token(experiment_id)}"


def key(key_id: str) -> str:
    return f"{EVENTS}.key.{key_id}"


def schedule(schedule_id: str) -> str:
    return f"{EVENTS}.schedule.{_token(schedule_id)}"


def webhook(webhook_id: str) -> str:
    return f"{EVENTS}.webhook.{webhook_id}"


def delivery(webhook_id: str, message_id: str, attempt: int | str) -> str:
    return f"{EVENTS}.delivery.{webhook_id}.{_token(message_id)}.{attempt}"


def standing(experiment_id: str, selector: str) -> str:
    """The selector is written out, as `bot@latest`."""
    return f"{EVENTS}.standing.{_token(experiment_id)}.{_token(selector)}"


def question(digest: str) -> str:
    return f"{EVENTS}.question.{digest}"


def execution(execution_id: str, fact: str) -> str:
    return f"{EVENTS}.execution.{execution_id}.{fact}"


def runs(execution_id: str, fact: str) -> str:
    """One fact of every run of an execution."""
    return f"{EVENTS}.run.{execution_id}.*.{fact}"


def run(run_id: str, fact: str) -> str:
    execution_id, slot = split_run_id(run_id)
    return f"{EVENTS}.run.{execution_id}.{slot}.{fact}"


def offered(run_id: str, agent_id: str) -> str:
    """A queued run of an external agent, or with "*" all of them."""
    fact = f"queued.external.{_token(agent_id)}"
    return runs("*", fact) if run_id == "*" else run(run_id, fact)


def of(event: events.Event) -> str:
    match event:
        case events.RunQueued():
            return offered(event.run_id, event.agent) if event.deadline else run(event.run_id, "queued.runner")
        case events.RunStarted():
            return run(event.run_id, f"started.{event.attempt}")
        case events.RunEnded():
            return run(event.run_id, "ended")
        case events.EvaluationJudged():
            return run(event.run_id, f"judged.{event.position}")
        case events.EvaluationLabelled():
            return run(event.run_id, f"labelled.{event.position}")
        case events.VerdictComputed():
            return run(event.run_id, "verdict")
        case events.RunInterrupted():
            return run(event.run_id, f"interrupted.{event.attempt}")
        case events.ExecutionLaunched():
            return execution(event.execution, "launched")
        case events.JudgeReady():
            return execution(event.execution, "ready")
        case events.ExecutionStopped():
            return execution(event.execution, "stopped")
        case events.ExecutionDeleted():
            return execution(event.execution, "deleted")
        case events.ExecutionFinished():
            return execution(event.execution, "finished")
        case events.ExecutionCompared():
            return execution(event.execution, f"compared.{event.position}")
        case events.EventAccepted():
            return receipt(event.digest, "accepted")
        case events.EventRejected():
            return receipt(event.digest, "rejected")
        case events.AgentSaved():
            return agent(event.agent.id)
        case events.AgentLabelled():
            return agent(event.agent)
        case events.ExperimentSaved():
            return experiment(event.experiment.id)
        case events.KeySaved():
            return key(event.key.id)
        case events.ScheduleEvent():
            return schedule(event.schedule.id)
        case events.VerdictStood():
            return standing(event.experiment, event.selector)
        case events.WebhookSaved():
            return webhook(event.webhook.id)
        case events.DeliveryAttempted(delivery=tried):
            return delivery(tried.webhook, tried.message_id, tried.attempt)
        case events.QuestionClassified():
            return question(event.digest)
    raise TypeError(f"{type(event).__name__} has no subject")
