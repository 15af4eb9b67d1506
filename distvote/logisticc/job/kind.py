"""The `logisticc` kind of job."""

from distvote.jobs.kind import Kind
from distvote.logisticc.job import demo, tables
from distvote.logisticc.job.inputs import read_inputs
from distvote.logisticc.job.plan import plan_job
from distvote.logisticc.job.spec import LogisticcSpec

KIND = Kind(
    spec=LogisticcSpec,
    read=read_inputs,
    plan=plan_job,
    tables={
        "forecast": tables.forecast_table,
        "chamber": tables.chamber_table,
        "seats": tables.seats_table,
        "scores": tables.scores_table,
        "pit": tables.pit_table,
        "defeat": tables.defeat_table,
        "quantities": tables.quantities_table,
        "seats-votes": tables.seats_votes_table,
        "coefficients": tables.coefficients_table,
        "parameters": tables.parameters_table,
        "imputed": tables.imputed_table,
    },
    write_demo=demo.write_demo,
    score_demo=demo.score_demo,
)
