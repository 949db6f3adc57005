from jurat_client.transport import Transport


class Writing(Transport):
    pass
