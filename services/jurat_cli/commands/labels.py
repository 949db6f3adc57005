from jurat_cli.options import group

app = group("Say whether the judge was right, and see how often it is.")
