from jurat_api.backend import Caller, Jurat, log_timeout
from jurat_api.router import keyed_router
from jurat_commands import sessions

router = keyed_router("keys")


@router.post("/sign-in-links", status_code=201)
async def create_sign_in_link(jurat: Jurat, key: Caller) -> str:
    """The path of a link that signs a browser in with this key, once and within an hour."""
    async with log_timeout():
        return f"/sign-in?link={await sessions.issue(jurat.log, 'link', key, jurat.operator_secret)}"
