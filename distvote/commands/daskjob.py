"""The `daskjob` command: a job file as manifests for the Dask operator."""

import sys
from typing import Annotated

import typer
lazy import yaml

from distvote.commands.options import JobFile, Overrides, Refit
lazy from distvote.deploy.manifests import Pods, manifests
lazy from distvote.deploy.portable import make_portable


def daskjob(
    job: JobFile,
    image: Annotated[str, typer.Option(help="An image built from deploy/Dockerfile.")],
    store: Annotated[
        str | None, typer.Option(metavar="URL", help="Where results go, such as s3://bucket/name.")
    ] = None,
    inputs: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Copy the job's local files here, for the pods to read."),
    ] = None,
    secret: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Secret whose keys are AWS_* variables.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Worker pods.")] = 4,
    cores: Annotated[int, typer.Option(min=1, help="Of each worker.")] = 1,
    memory: Annotated[str, typer.Option(help="Of each worker.")] = "2GiB",
    runner_memory: Annotated[str, typer.Option(help="Of the pod that reads the inputs.")] = "4GiB",
    overrides: Overrides = None,
    refit: Refit = False,
) -> None:
    """Print the Kubernetes manifests that run a job, for `kubectl apply`."""
    pods = Pods(image, secret, workers, cores, memory, runner_memory)
    documents = manifests(make_portable(job, store, inputs, overrides or [], refit), pods)
    yaml.safe_dump_all(documents, sys.stdout, sort_keys=False)
    name = documents[-1]["metadata"]["name"]
    print(f"Once it is applied: kubectl logs --follow {name}-runner", file=sys.stderr)
