from jurat_client.transport import Transport


class Comparisons(Transport):
    pass
