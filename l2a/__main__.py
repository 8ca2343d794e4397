from l2a.cli import main

main()
