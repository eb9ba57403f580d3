from flagtree._cli import main

raise SystemExit(main())
