# From the root of the repository: docker build --file deploy/Dockerfile --tag REGISTRY/distvote:TAG .
FROM mambaorg/micromamba:2

RUN micromamba install --yes --name base --channel conda-forge python=3.15 pip cmdstan \
    && micromamba clean --all --yes

# Later steps, like the entry point, then see the environment: CMDSTAN and the C++ compiler.
ARG MAMBA_DOCKERFILE_ACTIVATE=1
ENV XDG_CACHE_HOME=/opt/conda/cache
COPY --chown=$MAMBA_USER:$MAMBA_USER . /tmp/distvote
RUN pip install --no-cache-dir '/tmp/distvote[s3]' && rm -r /tmp/distvote

# numba compiles for the processor that it finds, so only the Stan programs can be built ahead.
RUN python -c "from distvote.inference.stan import compiled; compiled('vote_model'); compiled('logisticc')"

# The base image's mambauser. Kubernetes can only tell that a number is not root.
USER 57439
CMD ["distvote", "--help"]
