from holon.view._cli import main

raise SystemExit(main())
