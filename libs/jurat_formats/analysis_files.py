"""Finds the files in an agent's folder with which people study results: notebooks, and tables made from result rows.

They change between runs, and an open notebook is saved during them, so they count only if the agent may use them.
"""

import re
from pathlib import Path, PurePath

from jurat_domain.agents import Agent
from jurat_domain.result_rows import ResultRow
from jurat_domain.versions import Sources
from jurat_formats.code_hints import mentioned
from jurat_formats.documents import read_head
from jurat_formats.named_paths import named_paths
from jurat_formats.unused_tests import unused

_NOTEBOOK = ".ipynb"
_NOTEBOOK_IMPORTERS = {"import_ipynb", "ipynb", "importnb", "nbimporter"}
_SEARCHED_BYTES = 1_000_000
# In a notebook, a line of code follows a quote or an escaped line feed.
_IMPORTS_JURAT = re.compile(rb'(?:^|"|\\n) *+(?:import (?:[\w. ]++, *+){0,20}|from )jurat\b', re.MULTILINE)


def without_analysis_files(agent: Agent, sources: Sources) -> Sources:
    """Leave out those that neither the agent's definition nor its code mentions."""
    root = sources.root
    found = {name for name in sources.files if name.endswith(_NOTEBOOK) or _is_table_of_results(root, name)}
    if not found:
        return sources
    definition = agent.model_dump_json()
    named = {name for name in found if PurePath(name).name in definition} | set(named_paths(agent, root))
    candidates = found - named
    # What a script or a notebook that runs Jurat mentions, such as the CSV file that it writes, is not the agent's.
    running_jurat = {name for name in sources.files.keys() - named if _imports_jurat(root, name)}
    agents_own = {name for name in sources.files.keys() - running_jurat if PurePath(name).name != ".gitignore"}
    left_out = candidates & running_jurat
    if not _runs_notebooks(root, named, agents_own):  # A notebook's code is not searched, so it may use any file.
        left_out |= unused(root, candidates, agents_own)
    files = {name: digest for name, digest in sources.files.items() if name not in left_out}
    return sources.model_copy(update={"files": files})


def _runs_notebooks(root: str, named: set[str], agents_own: set[str]) -> bool:
    return any(name.endswith(_NOTEBOOK) for name in named) or bool(_NOTEBOOK_IMPORTERS & mentioned(root, agents_own))


def _imports_jurat(root: str, name: str) -> bool:
    if not name.endswith((".py", _NOTEBOOK)):
        return False
    content = read_head(Path(root, name), _SEARCHED_BYTES)
    return b"jurat" in content and bool(_IMPORTS_JURAT.search(content))


def _is_table_of_results(root: str, name: str) -> bool:
    """Whether it is a CSV or TSV file that has only columns of result rows."""
    if not name.endswith((".csv", ".tsv")):
        return False
    header = read_head(Path(root, name), 2000).decode("utf-8-sig", errors="replace").partition("\n")[0]
    columns = set(re.findall(r'[^,;\t"\r]+', header))
    return len(columns) > 1 and columns <= ResultRow.model_fields.keys()
