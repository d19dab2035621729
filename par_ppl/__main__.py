from par_ppl.cli import main

raise SystemExit(main())
