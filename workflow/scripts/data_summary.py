"""Save what was read from the data."""

import sys
from pathlib import Path

from mixedwood.errors import plain_errors
from mixedwood.report.data_files import write_data_summary
from mixedwood.study.jobs.snapshot import Snapshot
from mixedwood.study.study import Study

with plain_errors():
    write_data_summary(Study.load(Snapshot(Path(sys.argv[1]))))
