from hypothesis import settings

from tests.cluster.minio import minio  # noqa: F401 (a fixture)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
