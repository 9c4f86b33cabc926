"""Save the study's data in the form that cell jobs load quickly."""

import sys
from pathlib import Path

from mixedwood.errors import plain_errors
from mixedwood.study import Study

snapshot, output = sys.argv[1:]
with plain_errors():
    Study.restore(snapshot).segments.save(Path(output))
