from jurat_client.transport import Transport


class Verdicts(Transport):
    pass
