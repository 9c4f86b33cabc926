"""Save the study's data in the form that cell jobs load quickly."""

import sys
from pathlib import Path

from mixedwood.errors import plain_errors
from mixedwood.study import Study

snapshot, digest, output = sys.argv[1:]
with plain_errors():
    Study.restore(snapshot).datasets[digest].save(Path(output))
