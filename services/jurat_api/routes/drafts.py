"""Has a model write tests."""

from jurat_api.backend import Caller, Jurat
from jurat_api.router import keyed_router
from jurat_commands import drafts
from jurat_domain.authoring.drafts import DocumentRequest, Drafted, GenerateRequest

router = keyed_router("drafts")


@router.post("/drafts/document")
async def import_document(jurat: Jurat, key: Caller, request: DocumentRequest) -> Drafted:
    """Have a model turn a document into scenarios, or into evaluations of one scenario. The document is not kept."""
    request.default_judge = request.default_judge or jurat.settings.judge
    return await jurat.write(drafts.finish(jurat.log, key, await drafts.from_document(jurat.log, key, request)))


@router.post("/drafts/agent")
async def generate(jurat: Jurat, key: Caller, request: GenerateRequest) -> Drafted:
    """Have a model write test cases from an agent's system prompt and tools."""
    request.default_judge = request.default_judge or jurat.settings.judge
    return await jurat.write(drafts.finish(jurat.log, key, await drafts.from_agent(jurat.log, key, request)))
