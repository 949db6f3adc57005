"""Refuse a project file that would undo edits made elsewhere, and list what would be lost."""

from jurat_domain.experiment import Experiment, ExperimentRevision
from jurat_domain.refusals import Refusal
from jurat_domain.text import first_few


def refusal_to_overwrite(saved: ExperimentRevision, edited_in: int, file: Experiment) -> Refusal:
    in_file = {scenario.id: scenario for scenario in file.scenarios}
    settings = [name for name in Experiment.model_fields if name != "scenarios"]
    losses = {
        "remove the scenarios": [s.id for s in saved.scenarios if s.id not in in_file],
        "change the scenarios": [s.id for s in saved.scenarios if in_file.get(s.id, s) != s],
        "change the settings": [name for name in settings if getattr(saved, name) != getattr(file, name)],
    }
    lost = "; ".join(f"{what} {first_few(names)}" for what, names in losses.items() if names)
    return Refusal(
        f"'{saved.id}' was imported into or edited elsewhere (revision {edited_in}), and this file would "
        f"{lost or 'replace its list of scenarios'}. Work from `jurat experiments export {saved.id}`, "
        "or pass --overwrite to replace it"
    )
