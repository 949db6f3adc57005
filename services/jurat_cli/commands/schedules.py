from jurat_cli.options import group

app = group("Tend schedules.")
