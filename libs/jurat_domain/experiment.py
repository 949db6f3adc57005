"""An experiment: the scenarios to run, the agents to run them with, and what it takes to pass."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    GetPydanticSchema,
    ValidatorFunctionWrapHandler,
    WrapSerializer,
    WrapValidator,
    field_validator,
    model_validator,
)

from jurat_domain import limits
from jurat_domain.ages import Age
from jurat_domain.allowance import OneAllowance
from jurat_domain.base import Id, JsonObject, Model, ModelName, Name, Text, Threshold, digest, require_unique
from jurat_domain.checks.custom import CustomCheck
from jurat_domain.evaluation import Evaluation
from jurat_domain.model_parameters import JUDGE_PARAMETERS, check_parameters, require_token_count
from jurat_domain.monitoring.monitor import DEFAULT_WINDOW, MAX_MONITORED_SCENARIOS, Monitor
from jurat_domain.refusals import Refusal, refusing_invalid
from jurat_domain.scenario import Scenario
from jurat_domain.scenario_pages import PagedScenarios
from jurat_domain.templates.written import Template
from jurat_domain.versions import Selector, Sources, split_selector
from jurat_domain.workspace import Workspace, WorkspaceOrPath

Repetitions = Annotated[int, Field(ge=1, le=limits.MAX_REPETITIONS)]
Concurrency = Annotated[int, Field(ge=1, le=limits.MAX_CONCURRENCY)]
Dollars = Annotated[float, Field(gt=0)]


def _reject_version_number(selector: str) -> str:
    if split_selector(selector)[1].isdecimal():
        raise ValueError("names one version, which never moves: name the agent alone or with a label")
    return selector


def _validate_unless_paged(scenarios: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Skip PagedScenarios, which were validated before they were split into pages."""
    is_valid = isinstance(scenarios, PagedScenarios) and len(scenarios) <= limits.MAX_SCENARIOS
    return scenarios if is_valid else validate(scenarios)


_ScenarioList = Annotated[
    list[Scenario],
    Field(min_length=1, max_length=limits.MAX_SCENARIOS),
    OneAllowance,
    WrapValidator(_validate_unless_paged),
    WrapSerializer(lambda scenarios, dump: dump(list(scenarios))),
]
Scenarios = Annotated[Sequence[Scenario], GetPydanticSchema(lambda _, handler: handler.generate_schema(_ScenarioList))]
Trigger = Annotated[Selector, AfterValidator(_reject_version_number)]


class Judge(Model):
    model: ModelName = Field(description="As LiteLLM names it: provider/model.")
    others: list[ModelName] = Field([], max_length=4, description="More models that vote on each question.")
    votes: int = Field(1, ge=1, le=5, description="How often each model is asked. More than half must pass.")
    parameters: JsonObject = Field({}, description=f"Sent with each request. Any of: {', '.join(JUDGE_PARAMETERS)}.")
    window: int | None = Field(None, ge=1, description="The model's context window in tokens, if Jurat cannot tell.")

    @field_validator("parameters")
    @classmethod
    def _known(cls, parameters: JsonObject) -> JsonObject:
        check_parameters(parameters, JUDGE_PARAMETERS)
        require_token_count(parameters, "max_tokens")
        require_token_count(parameters, "max_completion_tokens")
        return parameters

    @property
    def voters(self) -> list[str]:
        return [self.model, *self.others] * self.votes


class Experiment(Model):
    id: Id
    name: Name | None = None
    agents: list[Selector] = Field([], max_length=limits.MAX_AGENTS, description="bot, bot@3 or bot@prod.")
    context: Text | None = Field(None, description="The agent and the judge both get it.")
    workspace: WorkspaceOrPath | None = Field(None, description="For the scenarios that have none.")
    judge: Judge | None = None
    repetitions: Repetitions = 1
    concurrency: Concurrency = Field(8, description="How many slots may be under way at once.")
    max_cost: Dollars | None = Field(None, description="Halt an execution that has cost more, judging included.")
    passing_rate: Threshold = Field(100, gt=0, description="The pass rate that each agent must reach.")
    max_age: Age | None = Field(None, description="How long a standing verdict stays fresh: seconds, 12h or 7d.")
    triggers: list[Trigger] = Field(
        [], max_length=limits.MAX_AGENTS, description="Launch when one of these selectors moves to another version."
    )
    confirm_triggers: bool = Field(False, description="Compare a triggered launch with the previous one, and confirm.")
    monitor: Monitor | None = Field(None, description="Take the traces whose service.name is one of its agents.")
    scenarios: Scenarios
    templates: list[Template] = Field(
        [], description="The entries with `from` or `vars`. Jurat fills this in.", exclude_if=lambda found: not found
    )
    evaluations_template: Template | None = Field(
        None, description="Its `evaluations`, if they use variables. Jurat fills this in."
    )
    check_sources: dict[str, Sources] = Field(
        {}, description="The files of its custom checks. Jurat fills this in.", exclude_if=lambda pins: not pins
    )

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        require_unique("scenarios", self.scenario_ids())
        require_unique("agents", self.agents)
        return self

    @model_validator(mode="after")
    def _can_be_monitored(self) -> Self:
        if self.monitor and len(self.scenarios) > MAX_MONITORED_SCENARIOS:
            raise ValueError(
                f"each trace is judged by every scenario, so a monitor takes at most {MAX_MONITORED_SCENARIOS}"
            )
        return self

    @property
    def window(self) -> float:
        """The seconds over which its published runs make one verdict."""
        return self.monitor.window if self.monitor else DEFAULT_WINDOW

    @property
    def needs_judge(self) -> bool:
        parts = self.scenarios.pages if isinstance(self.scenarios, PagedScenarios) else self.scenarios
        return any(part.needs_judge for part in parts)

    def scenario_ids(self) -> list[str]:
        if isinstance(self.scenarios, PagedScenarios):
            return self.scenarios.ids
        return [scenario.id for scenario in self.scenarios]

    def scenario_tags(self) -> list[tuple[str, ...]]:
        if isinstance(self.scenarios, PagedScenarios):
            return [tags for page in self.scenarios.pages for tags in page.tags]
        return [tuple(scenario.tags) for scenario in self.scenarios]

    def scenario(self, scenario_id: str) -> Scenario | None:
        try:
            return self.scenarios[self.scenario_ids().index(scenario_id)]
        except ValueError:
            return None

    def non_plain_scenarios(self) -> list[tuple[int, Scenario]]:
        """List the scenarios that are not just a prompt, with their positions."""
        scenarios = self.scenarios
        candidates = scenarios.of_non_plain_pages() if isinstance(scenarios, PagedScenarios) else enumerate(scenarios)
        return [(position, scenario) for position, scenario in candidates if not scenario.is_plain]

    def only(self, scenario_ids: Iterable[str]) -> Self:
        wanted = set(scenario_ids)
        scenarios = [self.scenarios[position] for position, id in enumerate(self.scenario_ids()) if id in wanted]
        return self.model_copy(update={"scenarios": scenarios})

    def replacing(self, scenario_id: str | None, new: list[Scenario]) -> Self:
        """Return a copy with one scenario replaced by `new`. Without an id, append `new`."""
        start = stop = len(self.scenarios)
        if scenario_id is not None:
            start = self.scenario_ids().index(scenario_id)
            stop = start + 1
            if origin := self.origin_of(self.scenarios[start]):
                raise Refusal(f"'{scenario_id}' is made from {origin}: change it there, and apply the project again")
        if new and (shared := self.shared_evaluations()):
            with refusing_invalid():
                new = [scenario.sharing(shared) for scenario in new]
        if isinstance(self.scenarios, PagedScenarios):
            return self.model_copy(update={"scenarios": self.scenarios.spliced(start, stop, new)})
        return self.model_copy(update={"scenarios": [*self.scenarios[:start], *new, *self.scenarios[stop:]]})

    def origin_of(self, scenario: Scenario) -> str | None:
        """Name what a scenario is made from, or return None if it stands by itself."""
        if scenario.template is None or scenario.template >= len(self.templates):
            return None
        table = self.templates[scenario.template].table
        return f"the table {table}" if table else "variables in the project file"

    def shared_evaluations(self) -> list[Evaluation]:
        """List the evaluations that every scenario has, and that a new one is to get."""
        if self.evaluations_template:
            raise Refusal(
                f"the evaluations of '{self.id}' use variables, so add scenarios in its table or project file"
            )
        return [each for scenario in self.scenarios[:1] for each in scenario.evaluations if each.shared]

    def written_position(self, position: int) -> int:
        """Return the position in the project file of the entry that made a scenario."""
        templates = [scenario.template for scenario in self.scenarios[: position + 1]]
        return templates.count(None) + len(set(templates) - {None}) - 1

    def workspace_of(self, scenario: Scenario) -> Workspace | None:
        return scenario.workspace or self.workspace

    def workspaces(self) -> list[tuple[list[str | int], Workspace]]:
        """List each workspace that the experiment or a scenario sets, with the path of its field."""
        found: list[tuple[list[str | int], Workspace]] = [(["workspace"], self.workspace)] if self.workspace else []
        for position, scenario in self.non_plain_scenarios():
            if scenario.workspace:
                found.append((["scenarios", position, "workspace"], scenario.workspace))
        return found

    def custom_checks(self) -> Iterator[tuple[int, CustomCheck]]:
        """Yield each custom check with the position of its scenario."""
        if isinstance(self.scenarios, PagedScenarios) and not any(p.has_custom_checks for p in self.scenarios.pages):
            return
        for position, scenario in enumerate(self.scenarios):
            for check in scenario.custom_checks:
                yield position, check

    def scenario_digests(self) -> list[str]:
        code = {key: digest(sources.files) for key, sources in self.check_sources.items() if sources.files}
        if isinstance(self.scenarios, PagedScenarios):
            by_page = (page.scenario_digests(self.context, self.workspace, code) for page in self.scenarios.pages)
            return [digest for digests in by_page for digest in digests]
        return [scenario.digest(self.context, self.workspace, code) for scenario in self.scenarios]

    def content_digest(self) -> str:
        return digest(float(self.passing_rate), "".join(sorted(self.scenario_digests())))


class ExperimentRevision(Experiment):
    revision: int
