from jurat_client import Client

messages = [
    {"role": "user", "content": "Where is order A-1042?"},
    {"role": "assistant", "content": "Order A-1042 ships today."},
]
with Client() as jurat:
    receipt = jurat.publish_run(messages, experiment="orders", scenario="status", agent="shop")
    print(jurat.wait(receipt.execution).verdict)
