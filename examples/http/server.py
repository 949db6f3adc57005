"""An agent behind a JSON endpoint of its own design. Start it, then: jurat run jurat.yaml"""

from aiohttp import web


async def ask(request):
    question = (await request.json())["question"]
    text = "Returns are accepted for 30 days." if "return" in question else "Let me find a colleague."
    return web.json_response({"reply": {"text": text}})


app = web.Application()
app.router.add_post("/ask", ask)

if __name__ == "__main__":
    web.run_app(app, host="127.0.0.1", port=8101)
