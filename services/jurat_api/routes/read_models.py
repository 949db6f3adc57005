from jurat_api.backend import Caller, Jurat, log_timeout
from jurat_api.router import keyed_router
from jurat_domain.pages import Positions
from jurat_views.position import start_over, writing

router = keyed_router("read models")


@router.get("/positions")
async def get_positions(jurat: Jurat) -> Positions:
    async with log_timeout():
        return Positions(log=await jurat.log.head(), read_models=(await jurat.queries.position()).sequence)


@router.post("/rebuild", status_code=202)
async def rebuild(jurat: Jurat, key: Caller) -> Positions:
    """Drop the read models. Reads answer 503 until the projector has built them again."""
    key.require("admin", "rebuild the read models")
    async with log_timeout():
        head = await jurat.log.head()
    async with writing(jurat.queries.database) as connection:
        await start_over(connection, whole_at=head)
    return Positions(log=head, read_models=0)
