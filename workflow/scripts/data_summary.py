"""Save what was read from the data."""

import sys

from mixedwood.errors import plain_errors
from mixedwood.outputs import write_data_summary
from mixedwood.study import Study

with plain_errors():
    write_data_summary(Study.restore(sys.argv[1]))
