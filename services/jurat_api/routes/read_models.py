"""Reports on and rebuilds the read models."""

from jurat_api.backend import Caller, Jurat
from jurat_api.router import keyed_router
from jurat_bus.integrity import recovery_of
from jurat_domain.pages import Positions
from jurat_domain.refusals import Forbidden, Unavailable
from jurat_views.position import start_over, writing, written_position

router = keyed_router("read models")


@router.get("/positions")
async def get_positions(jurat: Jurat) -> Positions:
    """Return the log's end and the read models' position. During a rebuild, the position is the new tables'."""
    if (position := await written_position(jurat.queries.database)) is None:
        raise Unavailable("the read models are being built")
    return Positions(log=await jurat.call(jurat.log.head()), read_models=position.sequence)


@router.post("/rebuild", status_code=202)
async def rebuild(jurat: Jurat, key: Caller) -> Positions:
    """Rebuild the read models. Meanwhile, reads use the old tables, which get no updates."""
    key.require("admin", "rebuild the read models")
    if key.project:
        raise Forbidden("it takes a key of all projects to rebuild the read models")
    head, recovery = await jurat.call(jurat.log.head()), await jurat.call(recovery_of(jurat.log))
    async with writing(jurat.queries.database) as connection:
        await start_over(connection, head, recovery)
    return Positions(log=head, read_models=0)
