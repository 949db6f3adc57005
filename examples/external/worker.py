from jurat_client import Client


def answer(prompt: str) -> str:
    return f"Order {prompt.split()[-1].rstrip('?')} ships today."


Client().serve("shop", answer)
