from jurat_client.transport import Transport


class Schedules(Transport):
    pass
