from anchorwatch_app.cli import main

main()
