from hemalum.cli import main

main()
