import sys

from jaxbg.cli.main import main

sys.exit(main())
