"""The `vote-by-race` kind of job."""

from distvote.jobs.kind import Kind
from distvote.vote_by_race.job import demo, tables
from distvote.vote_by_race.job.inputs import read_inputs
from distvote.vote_by_race.job.plan import plan_job
from distvote.vote_by_race.job.spec import VoteByRaceSpec
from distvote.vote_by_race.methods.cells import with_cells

KIND = Kind(
    spec=VoteByRaceSpec,
    read=read_inputs,
    plan=plan_job,
    tables={
        "shares": tables.shares_table,
        "gaps": tables.gaps_table,
        "gap-distribution": tables.gap_distribution_table,
        "electorate": tables.electorate_table,
        "kappa": tables.kappa_table,
        "calibration": tables.calibration_table,
        "simple": tables.simple_table,
        "targets": tables.targets_table,
        "parameters": tables.parameters_table,
    },
    write_demo=demo.write_demo,
    score_demo=demo.score_demo,
    attach=with_cells,
)
