from lodestore.cli.main import main

raise SystemExit(main())
