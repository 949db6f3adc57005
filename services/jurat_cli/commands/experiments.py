from jurat_cli.options import group

app = group("List, show and export experiments.")
