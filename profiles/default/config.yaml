# Snakemake applies this to every run, over any --profile. So it must never name an executor.
scheduler: greedy # the default solver starts three jobs a second once thousands are ready
scheduler-subsample: 50
keep-going: true # one failed cell does not stop the others
rerun-incomplete: true
show-failed-logs: true
quiet: reason # one reason would list every cell
