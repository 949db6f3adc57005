from jurat_client.transport import Transport


class Tables(Transport):
    pass
