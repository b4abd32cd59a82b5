from leakbench.cli.main import main

raise SystemExit(main())
