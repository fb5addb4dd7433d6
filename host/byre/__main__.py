from byre.cli.main import main

main()
