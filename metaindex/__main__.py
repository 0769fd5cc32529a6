from metaindex.cli import main

main()
