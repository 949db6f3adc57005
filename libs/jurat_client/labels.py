from jurat_client.transport import Transport


class Labels(Transport):
    pass
