from jurat_cli.main import main

main()
