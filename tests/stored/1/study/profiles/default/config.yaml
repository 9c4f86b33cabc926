# Snakemake applies this to every run, over any --profile. So it must never name an executor.
scheduler: greedy # the default solver starts three jobs a second once thousands are ready
scheduler-subsample: 50
keep-going: true # one failed cell does not stop the others
ignore-incomplete: true # files are written whole or not at all, so those that outlive a killed Snakemake are sound
show-failed-logs: true
quiet: reason # one reason would list every cell
