import jax
import pytest


@pytest.fixture(autouse=True)
def quick_compilation(request):
    """These programs are large and run a few times on small images, so optimising does not pay.

    The exception is HDR-VDP-2 on the authors' pairs, where a few programs run many times.
    """
    before = jax.config.values["jax_disable_most_optimizations"]
    jax.config.update("jax_disable_most_optimizations", "hdrvdp22" not in request.node.name)
    yield
    jax.config.update("jax_disable_most_optimizations", before)
