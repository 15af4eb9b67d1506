"""The `ecological` kind of job."""

from distvote.ecological.job import demo, tables
from distvote.ecological.job.inputs import read_inputs
from distvote.ecological.job.plan import plan_job
from distvote.ecological.job.spec import EcologicalSpec
from distvote.jobs.kind import Kind

KIND = Kind(
    spec=EcologicalSpec,
    read=read_inputs,
    plan=plan_job,
    tables={
        "shares": tables.shares_table,
        "polarization": tables.polarization_table,
        "estimators": tables.estimators_table,
        "precincts": tables.precincts_table,
    },
    write_demo=demo.write_demo,
    score_demo=demo.score_demo,
)
