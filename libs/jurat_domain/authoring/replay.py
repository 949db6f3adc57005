"""Make the scenario that asks an agent what a run was asked, and judges what that run got wrong."""

from itertools import groupby

from jurat_domain.authoring.ids import slug
from jurat_domain.plan import Plan, split_run_id
from jurat_domain.record import Record
from jurat_domain.refusals import Conflict, Refusal, refusing_invalid, suggestion
from jurat_domain.run import PlacedResult, Run
from jurat_domain.scenario import EXPECTATION, Scenario
from jurat_domain.scoring import AGENT_FAULTS


def has_failure(run: Run) -> bool:
    """Whether the run shows something to test, without a person naming an evaluation."""
    return run.verdict is not None and (run.status in AGENT_FAULTS or any(map(_is_failure, run.evaluation_results)))


def replay_of(run: Run, plan: Plan, record: Record, named: list[str]) -> Scenario:
    """Make a scenario of the user's messages and the named evaluations, or by default the failed ones.

    Its id comes from its content, so that equal runs make one scenario.
    """
    source = plan.slot(split_run_id(run.run_id)[1]).scenario
    kept = _evaluations_to_keep(run, source, named)
    prompt, *turns = _user_messages(run, plan, source, record)
    evaluations = [each.model_copy(update={"shared": False}) for each in source.evaluations if each.id in kept]
    keeps_expectation = EXPECTATION in kept
    with refusing_invalid():
        scenario = Scenario(
            id="replay",
            tags=source.tags,
            prompt=prompt,
            turns=turns,
            expectation=source.expectation if keeps_expectation else None,
            floor=source.floor if keeps_expectation else None,
            min_confidence=source.min_confidence if keeps_expectation else None,
            evaluations=evaluations,
            # A passing score could make up for the very failure that is to be caught. A crash has no score.
            passing_score=source.passing_score if run.status in AGENT_FAULTS and not named else None,
            time_limit=source.time_limit,
            budget=source.budget,
            workspace=plan.experiment.workspace_of(source),
        )
    if scenario.custom_checks:
        scenario.filled_with = source.filled_with
    content = scenario.digest(plan.experiment.context, None, {})
    scenario.id = f"{slug(prompt, 40) or 'run'}-{content[:8]}"
    return scenario


def _is_failure(result: PlacedResult) -> bool:
    """Whether the evaluation failed. A person's label overrules the result."""
    if result.label and not result.label.right:
        return result.outcome == "passed"
    return result.outcome == "failed"


def _evaluations_to_keep(run: Run, source: Scenario, named: list[str]) -> list[str]:
    if run.verdict is None:
        raise Conflict(f"the run '{run.run_id}' has no verdict yet: wait for it")
    ids = [each.id for each in source.all_evaluations()]
    for name in named:
        if name not in ids:
            raise Refusal(f"the run '{run.run_id}' has no evaluation '{name}'{suggestion(name, ids)}")
    if named:
        return named
    if not has_failure(run):
        why = f"was not judged ({run.reason})" if run.verdict == "none" else "has no failure"
        raise Refusal(f"the run '{run.run_id}' {why}, so name the evaluations to keep (--evaluation): {', '.join(ids)}")
    if run.status in AGENT_FAULTS:
        return ids
    return [result.id for result in run.evaluation_results if _is_failure(result)]


def _user_messages(run: Run, plan: Plan, source: Scenario, record: Record) -> list[str]:
    """List what the user said in each turn.

    A script is taken from the scenario, since a record lacks the turns after a crash, and may hold an agent's
    prompts to itself.
    """
    script = [source.prompt, *source.turns] if source.prompt else []
    if plan.origin == "agent" and source.user is None:
        return script
    recorded = []
    for is_users, steps in groupby(record, lambda step: step.type == "user"):
        text = "\n\n".join(step.text for step in steps) if is_users else ""
        if text.strip():
            recorded.append(text)
    if plan.origin == "agent":
        return script + recorded[len(script) :]
    if not recorded and not script:
        raise Refusal(f"the run '{run.run_id}' has no message of a user's, so there is no prompt to test with")
    return recorded or script
