from jurat_cli.options import group

app = group("Read standing verdicts.")
